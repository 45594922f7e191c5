//! Writes a value that was parsed, and perhaps changed, in the way that it was
//! first written.

use std::collections::BTreeSet;

use memchr::memchr;
use serde_json::{Map, Number, Value};

use super::tokens::{Tokens, is_json, unquote};

const MAX_DROPPED_NAMED: usize = 10;

/// What [`overlay`] gives.
#[derive(Debug, Default)]
pub struct Overlaid {
    /// JSON on one line. It always parses to the value, and repeats no key.
    pub text: String,
    /// The first few keys that were written, and that the value lacks.
    pub dropped: Vec<String>,
}

/// Writes `value` with the order of keys and the digits that it has in
/// `written`, which must be JSON. All content comes from the value, so whoever
/// reads the text sees what whoever looked at the value saw.
pub fn overlay(written: &str, value: &Value) -> Overlaid {
    let mut out = Overlaid::default();
    out.text.reserve(written.len());
    out.write(&mut Tokens::new(written), value);
    out
}

impl Overlaid {
    fn write(&mut self, written: &mut Tokens, value: &Value) {
        match (written.peek(), value) {
            (Some(b'{'), Value::Object(fields)) => self.write_object(written, fields),
            (Some(b'['), Value::Array(items)) => self.write_array(written, items),
            _ => self.write_leaf(written.next_value(), value),
        }
    }

    fn write_leaf(&mut self, token: &str, value: &Value) {
        let is_as_written = match value {
            Value::String(text) => is_plainly(token, text),
            Value::Number(number) => token.parse::<Number>().is_ok_and(|it| it == *number),
            _ => false,
        };
        if is_as_written {
            self.text.push_str(token);
        } else if !value.is_string()
            && let Some(inner) = unquote(token)
            && is_json(&inner)
        {
            // A repair has taken the value out of its quotes.
            self.write(&mut Tokens::new(&inner), value);
        } else {
            self.write_anew(value);
        }
    }

    fn write_object(&mut self, written: &mut Tokens, fields: &Map<String, Value>) {
        let mut done = BTreeSet::new();
        self.text.push('{');
        while written.has_next_item() {
            let token = written.next().unwrap_or_default();
            let key = unquote(token).unwrap_or_default();
            written.next();
            let Some((key, field)) = fields.get_key_value(&*key) else {
                self.note_dropped(&key);
                written.next_value();
                continue;
            };
            if done.insert(key) {
                self.write_key(token, key);
                self.write(written, field);
            } else {
                written.next_value();
            }
        }
        if done.len() < fields.len() {
            for (key, field) in fields.iter().filter(|(key, _)| !done.contains(key)) {
                self.write_key("", key);
                self.write_anew(field);
            }
        }
        self.text.push('}');
    }

    fn write_array(&mut self, written: &mut Tokens, items: &[Value]) {
        let mut items = items.iter();
        self.text.push('[');
        while written.has_next_item() {
            if let Some(item) = items.next() {
                self.separate();
                self.write(written, item);
            } else {
                written.next_value();
            }
        }
        for item in items {
            self.separate();
            self.write_anew(item);
        }
        self.text.push(']');
    }

    fn write_key(&mut self, token: &str, key: &str) {
        self.separate();
        if is_plainly(token, key) {
            self.text.push_str(token);
        } else {
            self.write_anew(&key.into());
        }
        self.text.push(':');
    }

    fn write_anew(&mut self, value: &Value) {
        self.text += &serde_json::to_string(value).expect("a value is JSON");
    }

    fn separate(&mut self) {
        if !self.text.ends_with(['{', '[']) {
            self.text.push(',');
        }
    }

    fn note_dropped(&mut self, key: &str) {
        if self.dropped.len() < MAX_DROPPED_NAMED && !self.dropped.iter().any(|it| it == key) {
            self.dropped.push(key.into());
        }
    }
}

/// Whether the token is this text in quotes, with only the escapes that every
/// writer makes. That is quicker to find out than the text is to write.
fn is_plainly(token: &str, text: &str) -> bool {
    let Some(inside) = token.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return false;
    };
    let mut written = inside.as_bytes();
    let mut text = text.as_bytes();
    while let Some(at) = memchr(b'\\', written) {
        let meant = match written.get(at + 1) {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(&itself @ (b'"' | b'\\')) => itself,
            _ => return false,
        };
        if !text.starts_with(&written[..at]) || text.get(at) != Some(&meant) {
            return false;
        }
        written = &written[at + 2..];
        text = &text[at + 1..];
    }
    written == text
}
