//! The steps that the translations share.

use serde_json::{Value, json};

/// What a host's file says that could not be carried exactly.
#[derive(Clone, Default)]
pub(crate) struct LeftOut {
    /// The patterns that it allows.
    pub(crate) allowed: Vec<String>,
    /// What became of a restriction, in words.
    pub(crate) restrictions: Vec<String>,
}

/// Adds a rule to a document in our words.
pub(super) fn add_rule(document: &mut Value, effect: &str, pattern: String) {
    if document["permissions"].is_null() {
        document["permissions"] = json!({});
    }
    let Some(permissions) = document["permissions"].as_object_mut() else {
        return;
    };
    if let Value::Array(rules) = permissions.entry(effect).or_insert(json!([])) {
        rules.push(pattern.into());
    }
}

/// A text, or each text of a list.
pub(super) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let items = value.as_array().map(Vec::as_slice);
    let items = items.unwrap_or(std::slice::from_ref(value));
    items.iter().filter_map(Value::as_str)
}

/// Rewrites each text in a value, however deep.
pub(crate) fn rewrite_texts(value: &mut Value, rewrite: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => {
            for item in items {
                rewrite_texts(item, rewrite);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                rewrite_texts(field, rewrite);
            }
        }
        _ => {}
    }
}
