//! Colour, and text that cannot set any.

use std::io::IsTerminal;

use toolbind::Diagnostic;
use toolbind::text::is_control;

pub(super) const BOLD: &str = "1";
pub(super) const RED: &str = "1;31";
const YELLOW: &str = "1;33";

pub(super) fn paint(text: &str, style: &str, stream: &impl IsTerminal) -> String {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if stream.is_terminal() && !is_refused {
        format!("\x1b[{style}m{text}\x1b[0m")
    } else {
        text.into()
    }
}

/// A diagnostic, with its `error[code]` in colour.
pub(super) fn painted(diagnostic: &Diagnostic, stream: &impl IsTerminal) -> String {
    let text = diagnostic.to_string();
    let (label, rest) = text.split_once(':').unwrap_or_default();
    let colour = if diagnostic.is_error() { RED } else { YELLOW };
    format!("{}:{rest}", paint(label, colour, stream))
}

/// Escapes control characters other than line ends and tabs.
pub(crate) fn harmless(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_control(character) && !matches!(character, '\n' | '\t') {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
