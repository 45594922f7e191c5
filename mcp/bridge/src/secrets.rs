//! Keeps expanded values out of everything that is shown or stored.

use serde_json::Value;

/// Shorter values are flags and counts, and would match everywhere.
const MIN_SECRET_BYTES: usize = 4;
/// Shorter values are words such as `info` and `read`, which descriptions and choices must keep.
const MIN_SECRET_BYTES_IN_DEFINITIONS: usize = 8;

/// Each value that came from the environment, with the placeholder that stands for it.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(crate) fn add(&mut self, name: &str, value: &str) {
        if value.len() >= MIN_SECRET_BYTES {
            // A server may log the value as JSON, and an HTTP error may quote it from a URL.
            let quoted = Value::from(value).to_string();
            let mut url = reqwest::Url::parse("http://host/").expect("a valid URL");
            url.set_query(Some(value));
            let forms = [
                value,
                &quoted[1..quoted.len() - 1],
                url.query().unwrap_or(value),
            ];
            self.0
                .extend(forms.map(|form| (form.into(), format!("${{{name}}}"))));
            self.0
                .sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.0.cmp(&b.0)));
            self.0.dedup_by(|a, b| a.0 == b.0);
        }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.redact_from(MIN_SECRET_BYTES, text)
    }

    fn redact_from(&self, min_bytes: usize, text: &str) -> String {
        let secrets = self.0.iter().filter(|(value, _)| value.len() >= min_bytes);
        secrets.fold(text.into(), |text, (value, placeholder)| {
            text.replace(value, placeholder)
        })
    }

    /// Redacts the prose and the sample values of a tool's definition.
    pub(crate) fn redact_definition(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact_from(MIN_SECRET_BYTES_IN_DEFINITIONS, text),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.redact_definition(item)),
            Value::Object(fields) => {
                let is_structure = |key: &str, field: &Value| {
                    !field.is_object() && ["name", "type", "required", "$ref"].contains(&key)
                };
                fields.retain(|key, field| {
                    let is_choice = !field.is_object() && ["enum", "const"].contains(&key.as_str());
                    let choices = is_choice.then(|| field.clone());
                    if !is_structure(key, field) {
                        self.redact_definition(field);
                    }
                    // The server would refuse a placeholder, so such a field is left open.
                    choices.is_none_or(|choices| choices == *field)
                });
            }
            _ => {}
        }
    }

    /// Redacts every text in a value.
    pub(crate) fn redact_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_all(item)),
            Value::Object(fields) => {
                let texts = fields.iter_mut().filter(|(key, _)| *key != "type");
                texts.for_each(|(_, field)| self.redact_all(field));
            }
            _ => {}
        }
    }

    /// How many bytes of a stream can be redacted now: the rest may be the start of a secret.
    pub(crate) fn settled_length(&self, bytes: &[u8]) -> usize {
        let longest = self.0.first().map_or(0, |(value, _)| value.len());
        let mut at = bytes.len().saturating_sub(2 * longest);
        while at < bytes.len() {
            let values = || self.0.iter().map(|(value, _)| value.as_bytes());
            if values()
                .any(|value| value.len() > bytes.len() - at && value.starts_with(&bytes[at..]))
            {
                return at;
            }
            at += values()
                .find(|value| bytes[at..].starts_with(value))
                .map_or(1, <[u8]>::len);
        }
        bytes.len()
    }
}
