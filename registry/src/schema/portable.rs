//! Rewrites a schema into a form that every host accepts.

use serde_json::{Map, Value, json};

use super::keywords::{children, list};

/// The `format` values that JSON Schema defines. Validators warn about any other.
pub const STANDARD_FORMATS: &[&str] = &[
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// Whether a schema is of a tool's arguments or of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}

/// The branches of a union that means "any value". Given `true`, some hosts
/// drop every tool; given `{}`, models send everything as a string.
pub fn any_value() -> Vec<Value> {
    let kinds = ["string", "number", "boolean", "object", "array", "null"];
    kinds.iter().map(|kind| json!({"type": kind})).collect()
}

/// A derived schema as it is shown to hosts. Keys are sorted, whatever
/// features `serde_json` has.
pub(crate) fn portable(mut schema: Value, direction: Direction) -> Value {
    make_portable(&mut schema, direction);
    schema.sort_all_objects();
    schema
}

fn make_portable(schema: &mut Value, direction: Direction) {
    if *schema == true {
        *schema = json!({});
    }
    let Value::Object(schema) = schema else {
        return;
    };
    let is_only_prose = |key: &String| matches!(&**key, "description" | "title" | "default");
    if schema.keys().all(is_only_prose) {
        let mut branches = any_value();
        for branch in &mut branches {
            give_items(branch);
        }
        schema.insert("anyOf".into(), branches.into());
        return;
    }
    if let Some(Value::String(format)) = schema.get("format")
        && !STANDARD_FORMATS.contains(&format.as_str())
    {
        schema.remove("format");
    }
    if direction == Direction::Input {
        strip_optional_nulls(schema);
    }
    split_types(schema);
    for (keyword, child) in children(schema) {
        // Every host takes `"additionalProperties": false` and its kin.
        let is_flag = keyword.ends_with("Properties") && child.is_boolean();
        if !is_flag {
            make_portable(child, direction);
            give_items(child);
        }
    }
}

/// Some hosts refuse an array without `items`, which a tuple and "any array" lack.
fn give_items(schema: &mut Value) {
    if schema["type"] != "array" || schema.get("items").is_some() {
        return;
    }
    let mut positions = list(schema, "prefixItems").to_vec();
    positions.dedup();
    schema["items"] = match &positions[..] {
        [] => json!({}),
        [only] => only.clone(),
        _ => json!({"anyOf": positions}),
    };
}

/// Takes `null` out of each optional property. Leaving the property out says
/// the same, and every host accepts that.
pub fn strip_optional_nulls(schema: &mut Map<String, Value>) {
    let required = schema.get("required").and_then(Value::as_array);
    let required = required.cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    for (name, property) in properties {
        if let Value::Object(property) = property
            && !required.iter().any(|required| required == name)
        {
            strip_null(property);
        }
    }
}

fn strip_null(property: &mut Map<String, Value>) {
    if let Some(Value::Array(kinds)) = property.get_mut("type") {
        remove_unless_alone(kinds, |kind| kind == "null");
        if let [only] = &mut kinds[..] {
            property["type"] = only.take();
        }
    }
    if let Some(Value::Array(choices)) = property.get_mut("enum") {
        remove_unless_alone(choices, Value::is_null);
    }
    if let Some(Value::Array(branches)) = property.get_mut("anyOf") {
        let null = json!({"type": "null"});
        remove_unless_alone(branches, |branch| *branch == null);
        // A union of one branch is that branch.
        if let [Value::Object(only)] = &mut branches[..] {
            let only = std::mem::take(only);
            property.remove("anyOf");
            for (keyword, value) in only {
                property.entry(keyword).or_insert(value);
            }
        }
    }
    if property.get("default") == Some(&Value::Null) {
        property.remove("default");
    }
}

/// Removes the unwanted choices, unless there are no others.
fn remove_unless_alone(choices: &mut Vec<Value>, is_unwanted: impl Fn(&Value) -> bool) {
    if !choices.iter().all(&is_unwanted) {
        choices.retain(|choice| !is_unwanted(choice));
    }
}

/// Turns a list of types into a union, each branch with the keywords of its type.
pub fn split_types(schema: &mut Map<String, Value>) {
    if schema.contains_key("anyOf") {
        return;
    }
    let Some(Value::Array(kinds)) = schema.get("type") else {
        return;
    };
    let mut branches = Vec::new();
    let mut moved = vec!["type"];
    for kind in kinds {
        let mut branch = json!({"type": kind});
        for keyword in keywords_of_type(kind) {
            if let Some(rule) = schema.get(*keyword) {
                branch[keyword] = rule.clone();
                moved.push(keyword);
            }
        }
        branches.push(branch);
    }
    for keyword in moved {
        schema.remove(keyword);
    }
    schema.insert("anyOf".into(), branches.into());
}

fn keywords_of_type(kind: &Value) -> &'static [&'static str] {
    match kind.as_str() {
        Some("string") => &["minLength", "maxLength", "pattern", "format"],
        Some("array") => &[
            "items",
            "prefixItems",
            "minItems",
            "maxItems",
            "uniqueItems",
        ],
        Some("object") => &[
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
        ],
        Some("number" | "integer") => &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
        ],
        _ => &[],
    }
}

/// Gives a root the `type` and `properties` that hosts demand.
///
/// Some servers send only the map of properties, or an example of the
/// arguments. Its keys become the properties.
pub(crate) fn make_object_root(schema: &mut Value) {
    const ROOT_KEYWORDS: [&str; 9] = [
        "properties",
        "required",
        "additionalProperties",
        "anyOf",
        "oneOf",
        "allOf",
        "description",
        "title",
        "type",
    ];
    if schema.is_null() || *schema == true {
        *schema = json!({});
    }
    let Value::Object(root) = schema else {
        return;
    };
    let is_keyword = |key: &String| key.starts_with('$') || ROOT_KEYWORDS.contains(&key.as_str());
    if !root.keys().any(is_keyword) {
        let mut properties = std::mem::take(root);
        for property in properties.values_mut() {
            match property {
                Value::Object(_) => {}
                Value::Bool(_) => *property = json!({"type": "boolean"}),
                Value::Number(_) => *property = json!({"type": "number"}),
                _ => *property = json!({"anyOf": any_value()}),
            }
        }
        root.insert("properties".into(), properties.into());
    }
    root.entry("type").or_insert_with(|| "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
}
