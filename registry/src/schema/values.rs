//! JSON values as JSON Schema sees them: their types, equality and size.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use super::keywords::types;

/// Whether the value has one of the schema's types, if it names any.
pub(super) fn has_type(schema: &Value, value: &Value) -> bool {
    let is_of_type = |kind| match kind {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        "null" => value.is_null(),
        _ => true,
    };
    types(schema).next().is_none()
        || types(schema).any(is_of_type)
        || (value.is_null() && schema["nullable"] == true)
}

/// Whether the value passes the schema's own `type`, `const` and `enum`.
pub(super) fn admits(schema: &Value, value: &Value) -> bool {
    let is_value = |choice: &Value| equal(choice, value);
    has_type(schema, value)
        && schema.get("const").is_none_or(is_value)
        && schema["enum"]
            .as_array()
            .is_none_or(|choices| choices.iter().any(is_value))
}

/// Orders two numbers. Whole ones are compared exactly, since `f64` cannot
/// tell large ones apart.
pub(super) fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    let left = left.as_number()?;
    let right = right.as_number()?;
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Like `==`, except that `1` equals `1.0`, at any depth.
pub(super) fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(_), Value::Number(_)) => compare(left, right) == Some(Ordering::Equal),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            let is_shared = |(name, a)| right.get(name).is_some_and(|b| equal(a, b));
            left.len() == right.len() && left.iter().all(is_shared)
        }
        _ => left == right,
    }
}

/// A value in a set that goes by [`equal`].
pub(super) struct Distinct<'a>(pub(super) &'a Value);

impl PartialEq for Distinct<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal(self.0, other.0)
    }
}

impl Eq for Distinct<'_> {}

impl Hash for Distinct<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Number(number) => {
                // Adding zero turns `-0.0` into `0.0`.
                let float = number.as_f64().unwrap_or_default() + 0.0;
                float.to_bits().hash(state);
            }
            Value::Array(items) => {
                items.len().hash(state);
                for item in items {
                    Distinct(item).hash(state);
                }
            }
            Value::Object(fields) => {
                let mut fields = Vec::from_iter(fields);
                fields.sort_unstable_by_key(|(name, _)| *name);
                for (name, field) in fields {
                    name.hash(state);
                    Distinct(field).hash(state);
                }
            }
            other => other.hash(state),
        }
    }
}

/// The steps that it takes to look at a value, without going into its parts.
pub(super) fn width(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.len(),
        Value::Object(fields) => 1 + fields.len(),
        Value::String(text) => 1 + text.len() / 16,
        _ => 1,
    }
}

/// The steps that it takes to go through a whole value once.
pub(super) fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(size).sum::<usize>(),
        _ => width(value),
    }
}
