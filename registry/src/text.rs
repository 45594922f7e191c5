//! Other people's text, made safe to show, and matched loosely.

pub use crate::names::{short_hash, underscored};

/// Whether a character could start a line, steer a terminal or reorder the text around it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes control characters as escapes, so that the text stays on its line.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            line.extend(character.escape_default())
        } else {
            line.push(character)
        }
    }
    line
}

/// Puts a name in backticks that it cannot break out of.
pub fn quoted(name: &str) -> String {
    format!("`{}`", one_line(name).replace('`', "\\u{60}"))
}

/// Quotes each name, with commas between.
pub fn quoted_list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The first `max_chars` characters, and an ellipsis if there were more.
pub fn shortened(text: &str, max_chars: usize) -> String {
    text.char_indices()
        .nth(max_chars)
        .map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// How unlike two names are, or `None` if one is no likely slip for the other.
pub fn distance(written: &str, known: &str) -> Option<usize> {
    let (shorter, longer) = (written.len().min(known.len()), written.len().max(known.len()));
    if longer > 256 {
        return None;
    }
    let (written, known) = (written.to_lowercase(), known.to_lowercase());
    let allowed = (longer / 3).clamp(1, 4);
    let edits = (longer - shorter <= allowed).then(|| strsim::osa_distance(&written, &known));
    let contained = shorter >= 4 && (written.contains(&known) || known.contains(&written));
    edits.filter(|edits| *edits <= allowed).or(contained.then_some(5 + longer - shorter))
}

/// The three names that are nearest to `written`, best first.
pub fn nearest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    best(names.into_iter().filter_map(|name| Some((distance(written, name)?, name))))
}

pub(crate) fn best<'a>(scored: impl Iterator<Item = (usize, &'a str)>) -> Vec<&'a str> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// `; did you mean …?`, or nothing when there is no name to offer.
pub fn did_you_mean<T: AsRef<str>>(names: &[T]) -> String {
    if names.is_empty() { String::new() } else { format!("; did you mean {}?", quoted_list(names)) }
}

/// Matches a pattern in which `*` stands for any text.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let skip = |text, piece| str::split_once(text, piece).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, skip)).is_some()
}
