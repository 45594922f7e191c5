//! Other people's text, made safe to show.

/// Whether a character could start a line, steer a terminal or reorder the
/// text around it.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes control characters as escapes, so that the text stays on its line.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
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
    let names: Vec<_> = names
        .into_iter()
        .map(|name| quoted(name.as_ref()))
        .collect();
    names.join(", ")
}

/// The first `max_chars` characters, and an ellipsis if there were more.
pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Replaces each character outside `A-Za-z0-9_-` with `_`, as other hosts do.
pub fn underscored(text: &str) -> String {
    let is_odd = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    text.replace(is_odd, "_")
}
