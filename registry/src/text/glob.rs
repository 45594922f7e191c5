//! Patterns in which `*` stands for any text.

/// Whether the pattern matches the whole text.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between_ends = text
        .strip_prefix(first)
        .and_then(|text| text.strip_suffix(last));
    let Some(mut unmatched) = between_ends else {
        return false;
    };
    for piece in middle.split('*') {
        match unmatched.split_once(piece) {
            Some((_, after)) => unmatched = after,
            None => return false,
        }
    }
    true
}
