//! Makes any server's or tool's name fit into a callable name.

use std::borrow::Cow;

use crate::text::short_hash;

/// Whether model providers accept this byte in a tool's name.
pub(crate) const fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// The `<tool>` of `mcp__<server>__<tool>`.
pub(crate) fn tool_part(name: &str) -> Cow<'_, str> {
    let cleaned = join_pieces(name, is_refused);
    marked_if_changed(name, &cleaned)
}

/// The `<server>` of `mcp__<server>__<tool>`. It never holds `__`.
pub(crate) fn server_part(name: &str) -> Cow<'_, str> {
    let cleaned = join_pieces(name, |character| is_refused(character) || character == '_');
    marked_if_changed(name, &cleaned)
}

fn is_refused(character: char) -> bool {
    !u8::try_from(character).is_ok_and(is_name_byte)
}

/// Puts one `_` in place of each run of separators.
fn join_pieces(name: &str, is_separator: impl Fn(char) -> bool) -> String {
    let pieces = name.split(is_separator).filter(|piece| !piece.is_empty());
    pieces.collect::<Vec<_>>().join("_")
}

/// A name that had to change gets a hash, so that two names never become one.
fn marked_if_changed<'a>(original: &'a str, cleaned: &str) -> Cow<'a, str> {
    match cleaned.trim_matches('_') {
        "" => format!("unnamed_{}", short_hash(original)).into(),
        cleaned if cleaned == original => original.into(),
        cleaned => format!("{cleaned}_{}", short_hash(original)).into(),
    }
}
