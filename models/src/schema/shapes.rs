//! Small edits to one schema, which need no knowledge of the dialect.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolbind_registry::schema::{any_value, split_types, types};

pub(super) const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

pub(super) type Schema = Map<String, Value>;

/// The JSON types that a schema names, with other languages' names translated.
pub(super) fn kinds(schema: &Schema) -> Vec<&'static str> {
    let only_type = json!({"type": schema.get("type")});
    let mut kinds = Vec::new();
    for kind in types(&only_type).filter_map(standard_type) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds
}

fn standard_type(name: &str) -> Option<&'static str> {
    match name.to_lowercase().as_str() {
        "dict" | "map" => Some("object"),
        "list" | "tuple" => Some("array"),
        "float" | "double" => Some("number"),
        "int" | "long" => Some("integer"),
        "str" => Some("string"),
        "bool" => Some("boolean"),
        name => TYPES.into_iter().find(|kind| *kind == name),
    }
}

/// The schema's one type. If it has several, they become a union, and there is none.
pub(super) fn settle_type(schema: &mut Schema) -> Option<&'static str> {
    let mut kinds = kinds(schema);
    if kinds.is_empty() && !schema.contains_key("anyOf") {
        kinds = implied_kinds(schema);
    }
    let is_nullable = schema.remove("nullable") == Some(Value::Bool(true));
    if is_nullable && !kinds.is_empty() && !kinds.contains(&"null") {
        kinds.push("null");
    }
    if kinds.len() <= 1 {
        return kinds.pop();
    }
    schema.insert("type".into(), kinds.into());
    split_types(schema);
    distribute_enum(schema);
    None
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The types that a schema without `type` implies.
fn implied_kinds(schema: &Schema) -> Vec<&'static str> {
    let mut kinds = BTreeSet::new();
    if let Some(Value::Array(choices)) = schema.get("enum") {
        kinds.extend(choices.iter().map(kind_of));
    }
    if let Some(only) = schema.get("const") {
        kinds.insert(kind_of(only));
    }
    if schema.contains_key("properties") {
        kinds.insert("object");
    }
    if schema.contains_key("items") || schema.contains_key("prefixItems") {
        kinds.insert("array");
    }
    kinds.into_iter().collect()
}

/// Gives each branch of a union the enum values of its own type, and drops a
/// branch that gets none.
fn distribute_enum(schema: &mut Schema) {
    let Some(Value::Array(values)) = schema.remove("enum") else {
        return;
    };
    let Some(Value::Array(branches)) = schema.get_mut("anyOf") else {
        return;
    };
    branches.retain_mut(|branch| {
        let mut own = values.clone();
        match branch["type"].as_str() {
            Some("integer") => own.retain(Value::is_number),
            Some(kind) => own.retain(|value| kind_of(value) == kind),
            None => {}
        }
        let has_values = !own.is_empty();
        if branch.is_object() && branch["type"] != "null" {
            branch["enum"] = own.into();
        }
        has_values
    });
}

/// Whether a keyword says anything about a value of this type.
pub(super) fn applies_to(keyword: &str, kind: &str) -> bool {
    match keyword {
        "format" | "pattern" | "minLength" | "maxLength" => kind == "string",
        "minItems" | "maxItems" | "uniqueItems" => kind == "array",
        "minProperties" | "maxProperties" => kind == "object",
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            matches!(kind, "number" | "integer")
        }
        _ => true,
    }
}

/// Adds words to the description, in parentheses.
pub(super) fn add_note(schema: &mut Schema, note: &str) {
    let description = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let description = format!("{description} ({note})");
    schema.insert("description".into(), description.trim_start().into());
}

/// Adds the rules of `other` to `schema`, whose own win.
pub(super) fn merge(schema: &mut Schema, other: Schema) {
    for (keyword, rule) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), rule) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                merge_properties(own, more);
            }
            ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
            (_, Some(_), _) => {}
            (_, None, rule) => {
                schema.insert(keyword, rule);
            }
        }
    }
}

/// A property that both declare must fit both declarations.
fn merge_properties(properties: &mut Schema, more: Schema) {
    for (name, other) in more {
        let Some(own) = properties.get_mut(&name) else {
            properties.insert(name, other);
            continue;
        };
        if *own == other || *own == false {
            continue;
        }
        match own.get_mut("allOf") {
            Some(Value::Array(parts)) => parts.push(other),
            _ => *own = json!({"allOf": [own.take(), other]}),
        }
    }
}

/// The branches of a union that takes any value but an array.
pub(super) fn any_non_array() -> Vec<Value> {
    let mut branches = any_value();
    branches.retain(|branch| branch["type"] != "array");
    for branch in &mut branches {
        if branch["type"] == "object" {
            branch["properties"] = json!({});
        }
    }
    branches
}

/// The branches of a union that takes any value. An array must have `items`,
/// so the nesting is spelled out for one level.
pub(super) fn anything() -> Vec<Value> {
    let mut branches = any_non_array();
    branches.push(json!({"type": "array", "items": {"anyOf": any_non_array()}}));
    branches
}

pub(super) fn nullable(mut schema: Value) -> Value {
    let only_null = json!({"type": "null"});
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        if !branches.contains(&only_null) {
            branches.push(only_null);
        }
        return schema;
    }
    let description = schema
        .as_object_mut()
        .and_then(|schema| schema.remove("description"));
    let mut union = json!({"anyOf": [schema, only_null]});
    if let Some(description) = description {
        union["description"] = description;
    }
    union
}
