//! Makes JSON of what servers take for JSON.

use std::borrow::Cow;

use memchr::{memchr, memmem};
use toolbind_registry::json::replace_tokens;

/// As in `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// Puts U+FFFD for a byte that is not UTF-8, and for half a surrogate pair,
/// which JavaScript leaves where it cuts a text inside an emoji.
pub(crate) fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    // The lossy conversion takes many times as long as this check.
    let mut text = match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => String::from_utf8_lossy(bytes),
    };
    let mut from = 0;
    while let Some(at) = next_lone_surrogate(text.as_bytes(), from) {
        from = at + ESCAPE_BYTES;
        text.to_mut().replace_range(at..from, r"\ufffd");
    }
    text
}

/// `from` must not lie inside an escape.
fn next_lone_surrogate(json: &[u8], mut from: usize) -> Option<usize> {
    memmem::find(&json[from..], br"\u")?;
    loop {
        let at = from + memchr(b'\\', json.get(from..)?)?;
        let following = code_unit(json, at + ESCAPE_BYTES);
        from = match code_unit(json, at) {
            Some(0xD800..0xDC00) if matches!(following, Some(0xDC00..0xE000)) => {
                at + 2 * ESCAPE_BYTES
            }
            Some(0xD800..0xE000) => return Some(at),
            _ => at + 2,
        };
    }
}

fn code_unit(json: &[u8], at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Python writes `NaN` and `Infinity`. They become `null`, as in JavaScript's JSON.
pub(crate) fn without_non_numbers(json: &str) -> Cow<'_, str> {
    replace_tokens(json, |token| {
        matches!(token, "NaN" | "Infinity" | "-Infinity").then(|| "null".into())
    })
}
