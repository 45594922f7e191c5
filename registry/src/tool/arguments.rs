//! From a call's JSON text to a value, and what can be wrong with that text.

use serde_json::{Map, Value};

use crate::schema::SchemaError;
use crate::text::{quoted, shortened};

/// A call's arguments, after repair.
#[derive(Clone, Debug)]
pub struct Arguments {
    /// What rules and hooks see.
    pub value: Value,
    /// The same, with the caller's order of keys and digits. It is empty
    /// unless the tool passes its arguments on.
    pub text: String,
    /// The optional fields that were left out, if the caller must hear of that.
    pub(crate) left_out: Vec<String>,
}

/// Why a call's arguments are refused. It displays as a list, a problem a line.
#[derive(Debug, thiserror::Error)]
pub(super) enum ArgumentError {
    #[error("- expected a JSON object, got {0}")]
    NotAnObject(String),
    #[error("- they are not valid JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error("- the number {0} is too large to pass on exactly")]
    LosesDigits(String),
    /// They fit the schema, but not the tool's Rust type.
    #[error("- {}: {}", quoted(.name), without_position(.source))]
    WrongType {
        name: String,
        source: serde_json::Error,
    },
}

/// serde's line and column would be those of a text that the model never wrote.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(" at line ") {
        Some((cause, _)) => cause.into(),
        None => message,
    }
}

/// Parses the arguments. Models also send nothing for `{}`, or the whole object
/// inside a string.
pub(super) fn parse(text: &str) -> Result<Value, ArgumentError> {
    if text.trim_start().starts_with('"') {
        let inner: String = serde_json::from_str(text)?;
        if inner.is_empty() || inner.trim_start().starts_with('{') {
            return parse(&inner);
        }
    }
    if matches!(text, "" | "null") {
        Ok(Value::Object(Map::new()))
    } else if text.trim_start().starts_with('{') {
        Ok(serde_json::from_str(text)?)
    } else {
        Err(ArgumentError::NotAnObject(shortened(text, 60)))
    }
}

/// Refuses a whole number that was too large for 64 bits, and lost digits when
/// `text` was parsed into `value`.
pub(super) fn check_digits(text: &str, value: &Value) -> Result<(), ArgumentError> {
    if !has_huge_float(value) {
        return Ok(());
    }
    let mut words = text.split([',', ':', '[', ']', '}', ' ', '\n', '\r', '\t']);
    match words.find(|word| loses_digits(word)) {
        Some(digits) => Err(ArgumentError::LosesDigits(shortened(digits, 60))),
        None => Ok(()),
    }
}

fn is_huge(number: f64) -> bool {
    number.abs() >= i64::MAX as f64
}

fn has_huge_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_huge_float),
        Value::Object(fields) => fields.values().any(has_huge_float),
        _ => value.is_f64() && value.as_f64().is_some_and(is_huge),
    }
}

fn loses_digits(word: &str) -> bool {
    let is_whole = word
        .trim_start_matches('-')
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    if !is_whole || word.parse::<u64>().is_ok() || word.parse::<i64>().is_ok() {
        return false;
    }
    word.parse()
        .is_ok_and(|float| is_huge(float) && format!("{float:.0}") != word)
}
