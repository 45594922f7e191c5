//! Small edits to one schema, which need no knowledge of the dialect.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolbind_registry::schema::{any_value, types};

pub(crate) const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

pub(crate) type Schema = Map<String, Value>;

/// The JSON types that a schema names, with other languages' names translated.
pub(crate) fn kinds(schema: &Schema) -> Vec<&'static str> {
    let named = json!({"type": schema.get("type")});
    let standard = |name: &str| match &*name.to_lowercase() {
        "dict" | "map" => Some("object"),
        "list" | "tuple" => Some("array"),
        "float" | "double" => Some("number"),
        "int" | "long" => Some("integer"),
        "str" => Some("string"),
        "bool" => Some("boolean"),
        name => TYPES.into_iter().find(|kind| *kind == name),
    };
    let mut seen = BTreeSet::new();
    types(&named)
        .filter_map(standard)
        .filter(|kind| seen.insert(*kind))
        .collect()
}

/// Whether a keyword says anything about a value of this type.
pub(crate) fn applies_to(keyword: &str, kind: &str) -> bool {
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

/// Strict mode compiles a pattern to a grammar, which has no look-around or back-references.
pub(crate) fn is_simple_pattern(pattern: &str) -> bool {
    let is_hard =
        |escaped: &str| escaped.starts_with(|it| matches!(it, '1'..='9' | 'b' | 'B' | 'k'));
    !pattern.replace("(?:", "(").contains("(?") && !pattern.split('\\').skip(1).any(is_hard)
}

pub(crate) fn describe(schema: &mut Schema, note: &str) {
    let text = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    schema.insert(
        "description".into(),
        format!("{text} ({note})").trim_start().into(),
    );
}

/// Adds `other`'s rules to `schema`, whose own win.
pub(crate) fn merge(schema: &mut Schema, other: Schema) {
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                for (name, property) in more {
                    match own.get_mut(&name) {
                        None => _ = own.insert(name, property),
                        Some(own) if *own == property || *own == false => {}
                        Some(own) => match own.get_mut("allOf") {
                            Some(Value::Array(parts)) => parts.push(property),
                            _ => *own = json!({"allOf": [own.take(), property]}),
                        },
                    }
                }
            }
            ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
            (_, None, value) => _ = schema.insert(keyword, value),
            _ => {}
        }
    }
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
pub(crate) fn implied_kinds(schema: &Schema) -> Vec<&'static str> {
    let values = schema
        .get("enum")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .chain(schema.get("const"));
    let mut kinds: BTreeSet<_> = values.map(kind_of).collect();
    kinds.extend(schema.contains_key("properties").then_some("object"));
    kinds.extend(
        ["items", "prefixItems"]
            .iter()
            .any(|it| schema.contains_key(*it))
            .then_some("array"),
    );
    kinds.into_iter().collect()
}

/// Gives each branch of a split type list the enum values of its own type.
pub(crate) fn distribute_enum(schema: &mut Schema) {
    let Some(Value::Array(values)) = schema.remove("enum") else {
        return;
    };
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.retain_mut(|branch| {
            let kind = branch["type"]
                .as_str()
                .map(|kind| kind.replace("integer", "number"));
            let own: Vec<_> = values
                .iter()
                .filter(|value| kind.as_deref().is_none_or(|kind| kind == kind_of(value)))
                .collect();
            if let Some(branch) = branch
                .as_object_mut()
                .filter(|_| kind.as_deref() != Some("null"))
            {
                branch.insert("enum".into(), json!(own));
            }
            !own.is_empty()
        });
    }
}

pub(crate) fn scalars_and_objects() -> Vec<Value> {
    let mut branches = any_value().as_array().cloned().unwrap_or_default();
    branches.retain(|branch| branch["type"] != "array");
    branches
        .iter_mut()
        .filter(|branch| branch["type"] == "object")
        .for_each(|branch| branch["properties"] = json!({}));
    branches
}

/// Any value. An array must have `items`, so the nesting is spelled out for one level.
pub(crate) fn anything() -> Value {
    let array = json!({"type": "array", "items": {"anyOf": scalars_and_objects()}});
    scalars_and_objects().into_iter().chain([array]).collect()
}

pub(crate) fn nullable(mut schema: Value) -> Value {
    let absent = json!({"type": "null"});
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.extend((!branches.contains(&absent)).then_some(absent));
        return schema;
    }
    let description = schema
        .as_object_mut()
        .and_then(|schema| schema.remove("description"));
    let mut union = json!({"anyOf": [schema, absent]});
    description
        .into_iter()
        .for_each(|text| union["description"] = text);
    union
}
