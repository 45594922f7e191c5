//! The keywords that bound a number, or the length of a value.

use std::cmp::Ordering;

use serde_json::Value;

use super::values::compare;

/// How far a quotient may be from a whole number, since `0.3 / 0.1` is not 3.
const ROUNDING_ERROR: f64 = 1e-9;

/// What the keyword asks for, if it is a bound and the value is outside it.
pub(super) fn unmet_bound(keyword: &str, limit: &Value, value: &Value) -> Option<String> {
    let (is_within, relation): (fn(Ordering) -> bool, _) = match keyword {
        "minimum" => (Ordering::is_ge, "at least"),
        "maximum" => (Ordering::is_le, "at most"),
        "exclusiveMinimum" => (Ordering::is_gt, "more than"),
        "exclusiveMaximum" => (Ordering::is_lt, "less than"),
        "multipleOf" => return unmet_multiple(limit, value),
        _ => return unmet_length(keyword, limit, value),
    };
    if is_within(compare(value, limit)?) {
        return None;
    }
    Some(format!("{relation} {limit}"))
}

fn unmet_multiple(step: &Value, value: &Value) -> Option<String> {
    let divisor = step.as_f64().filter(|divisor| *divisor != 0.0)?;
    let times = value.as_f64()? / divisor;
    if (times - times.round()).abs() <= ROUNDING_ERROR {
        return None;
    }
    Some(format!("a multiple of {step}"))
}

fn unmet_length(keyword: &str, limit: &Value, value: &Value) -> Option<String> {
    let (length, unit) = match (keyword, value) {
        ("minLength" | "maxLength", Value::String(text)) => (text.chars().count(), "characters"),
        ("minItems" | "maxItems", Value::Array(items)) => (items.len(), "items"),
        ("minProperties" | "maxProperties", Value::Object(fields)) => (fields.len(), "fields"),
        _ => return None,
    };
    let limit = count(limit)?;
    if keyword.starts_with("min") && length < limit {
        Some(format!("at least {limit} {unit}"))
    } else if keyword.starts_with("max") && length > limit {
        Some(format!("at most {limit} {unit}"))
    } else {
        None
    }
}

/// A keyword's count, which may also be written as `2.0`.
pub(super) fn count(limit: &Value) -> Option<usize> {
    let number = limit.as_f64()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}
