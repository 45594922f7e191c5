//! Keeps the values of variables out of everything that is shown or stored.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Map, Value};
use toolbind_registry::json::{Object, replace_texts};

use crate::secret_names::{is_surely_secret, password_in_url};

/// Shorter values are flags and counts, and would match everywhere.
const MIN_BYTES: usize = 4;
/// Shorter values are words such as `info` and `read`, which descriptions and
/// choices must keep.
const MIN_BYTES_IN_DEFINITIONS: usize = 8;

/// The values of one server that must not be shown.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets {
    /// Longest first, so that no secret is left half replaced by a shorter one.
    secrets: Vec<Secret>,
    /// The same and the entry's plain settings, in the same order. A lock
    /// shows none of them, since any could be a secret that we do not recognise.
    for_lock: Vec<Secret>,
}

#[derive(Clone, PartialEq, Eq)]
struct Secret {
    value: String,
    /// `${NAME}`.
    placeholder: String,
}

impl Secret {
    fn is_in_definition(&self, text: &str) -> bool {
        self.value.len() >= MIN_BYTES_IN_DEFINITIONS && text.contains(&self.value)
    }
}

impl Secrets {
    /// Adds the value of a variable.
    pub fn add(&mut self, name: &str, value: &str) {
        for secret in [Some(value), password_in_url(value)].into_iter().flatten() {
            insert(&mut self.secrets, name, secret);
            insert(&mut self.for_lock, name, secret);
        }
    }

    /// Adds a value that no placeholder gave. It stays out of the lock and, if
    /// it is surely a secret, out of all else.
    pub(crate) fn add_literal(&mut self, name: &str, value: &str) {
        // Texts are redacted first. So this is how a lock would meet the value.
        let rest = replace(&self.secrets, MIN_BYTES_IN_DEFINITIONS, value);
        if rest == value && is_surely_secret(name, value) {
            // A short one would match everywhere.
            if value.len() >= MIN_BYTES_IN_DEFINITIONS {
                self.add(name, value);
            }
            return;
        }
        if let Some(password) = password_in_url(value) {
            self.add(name, password);
        }
        if !self.secrets.iter().any(|known| known.placeholder == rest) {
            insert(&mut self.for_lock, name, &rest);
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        replace(&self.secrets, MIN_BYTES, text)
    }

    /// Redacts the prose and the sample values of a tool's definition.
    pub(crate) fn redact_definition(&self, definition: &mut Value) {
        redact_prose(&self.secrets, definition);
    }

    /// The placeholders of the values that a text shows, and that a lock must not.
    pub(crate) fn shown_in(&self, text: &str) -> BTreeSet<&str> {
        let shown = self.for_lock.iter().filter(|it| it.is_in_definition(text));
        shown.map(|it| it.placeholder.as_str()).collect()
    }

    /// The text as a lock may show it, or `None` if it holds nothing to hide.
    pub(crate) fn hide_for_lock(&self, text: &str) -> Option<String> {
        let has_any = self.for_lock.iter().any(|it| it.is_in_definition(text));
        has_any.then(|| replace(&self.for_lock, MIN_BYTES_IN_DEFINITIONS, text))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.for_lock.is_empty()
    }

    /// Redacts every text in a failed result, an error or a log message, except
    /// those that say what kind of thing it is.
    pub(crate) fn redact_message(&self, message: Object) -> Object {
        if self.secrets.is_empty() {
            return message;
        }
        let json = message.to_string();
        let redacted = replace_texts(&json, |key, text| {
            let redacted = self.redact(text);
            (key != "type" && key != "level" && redacted != text).then_some(redacted)
        });
        Object::parse(&redacted).unwrap_or_default()
    }

    /// How many bytes of a stream can be redacted now. The rest may be the
    /// start of a secret.
    pub(crate) fn settled_length(&self, bytes: &[u8]) -> usize {
        let values = || self.secrets.iter().map(|secret| secret.value.as_bytes());
        let longest = values().next().map_or(0, <[u8]>::len);
        // Starts early enough to step over a whole secret whose end looks like
        // the start of another.
        let mut at = bytes.len().saturating_sub(2 * longest);
        while at < bytes.len() {
            let rest = &bytes[at..];
            if values().any(|value| value.len() > rest.len() && value.starts_with(rest)) {
                return at;
            }
            at += values()
                .find(|value| rest.starts_with(value))
                .map_or(1, <[u8]>::len);
        }
        bytes.len()
    }
}

fn insert(secrets: &mut Vec<Secret>, name: &str, value: &str) {
    if value.len() < MIN_BYTES {
        return;
    }
    // A server may log the value as JSON, and an HTTP error may quote it from a URL.
    let json = Value::from(value).to_string();
    let in_json = &json[1..json.len() - 1];
    let mut url = reqwest::Url::parse("http://host/").expect("a valid URL");
    url.set_query(Some(value));
    for form in [value, in_json, url.query().unwrap_or(value)] {
        if !secrets.iter().any(|known| known.value == form) {
            secrets.push(Secret {
                value: form.into(),
                placeholder: format!("${{{name}}}"),
            });
        }
    }
    secrets.sort_by(|a, b| {
        let longer_first = b.value.len().cmp(&a.value.len());
        longer_first.then(a.value.cmp(&b.value))
    });
}

fn replace(secrets: &[Secret], min_bytes: usize, text: &str) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        if secret.value.len() >= min_bytes && text.contains(&secret.value) {
            text = text.replace(&secret.value, &secret.placeholder);
        }
    }
    text
}

fn redact_prose(secrets: &[Secret], value: &mut Value) {
    match value {
        Value::String(text) => *text = replace(secrets, MIN_BYTES_IN_DEFINITIONS, text),
        Value::Array(items) => {
            for item in items {
                redact_prose(secrets, item);
            }
        }
        Value::Object(fields) => redact_keywords(secrets, fields),
        _ => {}
    }
}

fn redact_keywords(secrets: &[Secret], fields: &mut Map<String, Value>) {
    fields.retain(|key, field| match key.as_str() {
        // An object under such a key is a property that is named like the keyword.
        "name" | "type" | "required" | "$ref" if !field.is_object() => true,
        // The server would refuse a placeholder. So choices that hold a
        // secret are dropped, and the field takes any value.
        "enum" | "const" if !field.is_object() => {
            let mut redacted = field.clone();
            redact_prose(secrets, &mut redacted);
            redacted == *field
        }
        _ => {
            redact_prose(secrets, field);
            true
        }
    });
}

/// Shows only the placeholders.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.secrets.iter().map(|secret| &secret.placeholder))
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(toolbind_testbed::seeded(256))]

        #[test]
        fn a_secret_is_redacted_wherever_a_stream_is_cut(
            text in "(abab|ab|a|b| ){0,12}",
            secret in "abab(c|ab)",
            cut in 0..40_usize,
        ) {
            let mut secrets = Secrets::default();
            secrets.add("S", &secret);
            let stream = format!("{text}-{secret}-");
            let settled = secrets.settled_length(&stream.as_bytes()[..cut.min(stream.len())]);
            let shown = secrets.redact(&stream[..settled]) + &secrets.redact(&stream[settled..]);
            prop_assert!(shown.ends_with("-${S}-"), "{}", shown);
        }
    }
}
