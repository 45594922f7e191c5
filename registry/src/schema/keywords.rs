//! Reads a schema's keywords. One of the wrong shape reads as absent.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

/// The items of a keyword that holds a list.
pub fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    match &schema[keyword] {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// The name and the schema of each declared property.
pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Whether `required` lists this name.
pub fn is_required(schema: &Value, name: &str) -> bool {
    list(schema, "required")
        .iter()
        .any(|required| required == name)
}

/// The types that a schema names, whether as a string or as a list.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = match &schema["type"] {
        Value::Array(several) => several,
        one => std::slice::from_ref(one),
    };
    named.iter().filter_map(Value::as_str)
}

/// What the schema's `$ref` points at, if that is a JSON pointer into `root`.
pub fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let fragment = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    let pointer = percent_decode_str(fragment).decode_utf8_lossy();
    // Some generators leave a `%` in a name as it is.
    root.pointer(&pointer).or_else(|| root.pointer(fragment))
}

/// The schema of an array's item. Older drafts put positions under `items`.
pub(super) fn item_schema(schema: &Value, index: usize) -> &Value {
    list(schema, "prefixItems")
        .get(index)
        .or_else(|| list(schema, "items").get(index))
        .unwrap_or(&schema["items"])
}

/// The schemas directly inside a schema, each with the keyword that holds it.
/// A property that is named like a keyword is never mistaken for one.
pub fn children(schema: &mut Map<String, Value>) -> Vec<(&str, &mut Value)> {
    const HOLD_A_MAP: [&str; 5] = [
        "properties",
        "patternProperties",
        "dependentSchemas",
        "$defs",
        "definitions",
    ];
    const HOLD_A_LIST: [&str; 5] = ["anyOf", "oneOf", "allOf", "prefixItems", "items"];
    const HOLD_ONE: [&str; 9] = [
        "items",
        "additionalProperties",
        "unevaluatedProperties",
        "propertyNames",
        "contains",
        "not",
        "if",
        "then",
        "else",
    ];
    let mut children = Vec::new();
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        if HOLD_A_MAP.contains(&keyword) {
            if let Value::Object(map) = value {
                children.extend(map.values_mut().map(|child| (keyword, child)));
            }
        } else if let Value::Array(list) = value {
            if HOLD_A_LIST.contains(&keyword) {
                children.extend(list.iter_mut().map(|child| (keyword, child)));
            }
        } else if HOLD_ONE.contains(&keyword) {
            children.push((keyword, value));
        }
    }
    children
}
