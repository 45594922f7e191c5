//! Other people's text, made safe to show.

#[doc(hidden)]
pub use crate::likeness::{did_you_mean, distance, glob_matches, nearest};
#[doc(hidden)]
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
    names
        .into_iter()
        .map(|name| quoted(name.as_ref()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The first `max_chars` characters, and an ellipsis if there were more.
pub fn shortened(text: &str, max_chars: usize) -> String {
    text.char_indices()
        .nth(max_chars)
        .map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
