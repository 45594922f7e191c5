//! Reads the keys of an entry, as hosts and templates write them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::entry_error::EntryError;

/// A value of type `T`, or `None` for `null`.
pub(super) fn optional<T: DeserializeOwned>(value: &Value) -> serde_json::Result<Option<T>> {
    Option::deserialize(value)
}

/// An entry as it is written.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a Value);

impl<'a> Fields<'a> {
    /// Generated configs write `null` or `""` for the keys that they do not use.
    pub(super) fn filled(self, key: &str) -> Option<&'a Value> {
        let value = self.0.get(key)?;
        (!value.is_null() && *value != "").then_some(value)
    }

    /// The value of a key such as `args` or `tools.pin`. `expected` is for the error.
    pub(super) fn get<T: DeserializeOwned>(
        self,
        key: &'static str,
        expected: &'static str,
    ) -> Result<Option<T>, EntryError> {
        let mut value = self.0;
        for part in key.split('.') {
            value = &value[part];
        }
        optional(value).map_err(|_| EntryError::wrong(key, expected))
    }

    pub(super) fn flag(self, key: &'static str) -> Result<Option<bool>, EntryError> {
        self.get(key, "be true or false")
    }

    /// A positive whole number, which templates also write as `"5000"` or `5000.0`.
    pub(super) fn count(self, key: &'static str) -> Result<Option<u32>, EntryError> {
        let number = match self.filled(key) {
            None => return Ok(None),
            Some(Value::String(text)) => number_in_text(text),
            Some(other) => other.as_f64(),
        };
        match number {
            Some(number) if number >= 1.0 && number.fract() == 0.0 => Ok(Some(number as u32)),
            _ => Err(EntryError::wrong(key, "be a positive whole number")),
        }
    }
}

/// A bare point does not count: `"5.000"` is five thousand in much of the world.
fn number_in_text(text: &str) -> Option<f64> {
    if text.contains('.') && !text.contains(['e', 'E']) {
        return None;
    }
    text.replace('_', "").parse().ok()
}
