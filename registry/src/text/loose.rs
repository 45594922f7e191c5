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

/// Whether a key has this loose form.
pub(crate) fn is_loosely(key: &str, loose: &str) -> bool {
    // Most keys are so plain that they need no copy.
    if key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return key.eq_ignore_ascii_case(loose);
    }
    loose_key(key) == loose
}

/// A value, in lower case, with no quote, and one blank between words.
pub(crate) fn loose_value(value: &str) -> String {
    loose_start(value, usize::MAX)
}

/// At least this many bytes of the [`loose_value`], or all of it.
pub(crate) fn loose_start(value: &str, bytes: usize) -> String {
    let mut loose = String::with_capacity(bytes.min(value.len()));
    let mut follows_blank = false;
    for character in value.chars() {
        if character.is_whitespace() {
            follows_blank = !loose.is_empty();
        } else if !QUOTES.contains(&character) {
            if std::mem::take(&mut follows_blank) {
                loose.push(' ');
            }
            match character {
                _ if character.is_ascii() => loose.push(character.to_ascii_lowercase()),
                // Greek has two small forms of this letter.
                'ς' => loose.push('σ'),
                _ => loose.extend(character.to_lowercase()),
            }
            if loose.len() >= bytes {
                break;
            }
        }
    }
    loose
}
