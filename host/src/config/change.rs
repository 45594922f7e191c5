//! One change to the text of a JSON or TOML file. Every other byte stays.

use std::path::Path;

use serde_json::{Value, json};
use toolbind_files::FileError;
use toolbind_registry::text::quoted;

use super::document::{self, BYTE_ORDER_MARK, is_toml};
use super::{splice, toml};

/// Sets or removes one property.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    /// The keys that lead to it.
    pub(crate) keys: Vec<String>,
    /// Its new value, or `None` to remove it.
    pub(crate) value: Option<Value>,
}

impl Change {
    pub(crate) fn new(keys: &[impl AsRef<str>], value: Option<Value>) -> Self {
        let keys = keys.iter().map(|key| key.as_ref().into()).collect();
        Self { keys, value }
    }

    /// The file's new text.
    pub(crate) fn apply(&self, path: &Path, whole: &str) -> Result<String, FileError> {
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
        let mark = &whole[..whole.len() - text.len()];
        let mut text = text.to_owned();
        let mut document = document::parse(path, &text)?;
        if document.is_null() {
            append_empty_object(&mut text);
            document = json!({});
        }
        let edited = if is_toml(path) {
            toml::set(&text, &self.keys, self.value.as_ref())
        } else {
            splice::set(&text, &self.keys, self.value.as_ref())
        };
        // The new text must mean exactly what was planned. A key that is there
        // twice can spoil that.
        if let Some(edited) = edited
            && let Some(planned) = self.made_in(document)
            && document::parse(path, &edited).is_ok_and(|meaning| meaning == planned)
        {
            return Ok(format!("{mark}{edited}"));
        }
        let cause = format!(
            "{} is not inside objects, is there twice, or cannot change alone",
            quoted(&self.keys.join("."))
        );
        Err(FileError::new(path, "edit", cause))
    }

    fn made_in(&self, mut document: Value) -> Option<Value> {
        let (last, above) = self.keys.split_last()?;
        let mut object = document.as_object_mut()?;
        for key in above {
            object = object.entry(key).or_insert(json!({})).as_object_mut()?;
        }
        match &self.value {
            Some(value) => object.insert(last.clone(), value.clone()),
            None => object.remove(last),
        };
        Some(document)
    }
}

/// The text may hold comments so far.
fn append_empty_object(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str("{}\n");
}

/// What the keys lead to.
pub(crate) fn property<'a>(document: &'a Value, keys: &[impl AsRef<str>]) -> Option<&'a Value> {
    let mut value = document;
    for key in keys {
        value = value.get(key.as_ref())?;
    }
    Some(value)
}
