//! The forms in which restrictions compare text: without case, blanks or quotes.

pub(crate) const QUOTES: [char; 7] = ['"', '\'', '`', '‘', '’', '“', '”'];
/// These come along when text is pasted.
const INVISIBLE: [char; 2] = ['\u{200b}', '\u{feff}'];

/// A name or a glob, in lower case, with no blank, no quote, and `_` for `-`.
pub fn loose_name(name: &str) -> String {
    let mut loose = name.to_lowercase().replace('-', "_");
    loose.retain(|it| !it.is_whitespace() && !QUOTES.contains(&it) && !INVISIBLE.contains(&it));
    loose
}

/// A key, such that `dryRun`, `dry-run` and `Dry_Run` are one.
pub fn loose_key(key: &str) -> String {
    loose_name(key).replace('_', "")
}

/// A value, in lower case, with no quote, and one blank between words.
pub(crate) fn loose_value(value: &str) -> String {
    let unquoted = value.to_lowercase().replace(QUOTES, "");
    Vec::from_iter(unquoted.split_whitespace()).join(" ")
}
