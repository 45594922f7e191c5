//! Names matched loosely: slips, suggestions and globs.

use crate::text::quoted_list;

/// How unlike two names are, or `None` if one is no likely slip for the other.
pub fn distance(written: &str, known: &str) -> Option<usize> {
    let (shorter, longer) = (
        written.len().min(known.len()),
        written.len().max(known.len()),
    );
    if longer > 256 {
        return None;
    }
    let (written, known) = (written.to_lowercase(), known.to_lowercase());
    let allowed = (longer / 3).clamp(1, 4);
    let edits = (longer - shorter <= allowed).then(|| strsim::osa_distance(&written, &known));
    let contained = shorter >= 4 && (written.contains(&known) || known.contains(&written));
    edits
        .filter(|edits| *edits <= allowed)
        .or(contained.then_some(5 + longer - shorter))
}

/// The three names that are nearest to `written`, best first.
pub fn nearest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    best(
        names
            .into_iter()
            .filter_map(|name| Some((distance(written, name)?, name))),
    )
}

pub(crate) fn best<'a>(scored: impl Iterator<Item = (usize, &'a str)>) -> Vec<&'a str> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable();
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// `; did you mean …?`, or nothing when there is no name to offer.
pub fn did_you_mean<T: AsRef<str>>(names: &[T]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!("; did you mean {}?", quoted_list(names))
    }
}

/// Matches a pattern in which `*` stands for any text.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text
        .strip_prefix(first)
        .and_then(|text| text.strip_suffix(last));
    let skip = |text, piece| str::split_once(text, piece).map(|(_, after)| after);
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, skip))
        .is_some()
}
