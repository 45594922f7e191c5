//! JSON Schema: deriving it from types, and holding arguments to it.

mod declared;
pub(crate) mod derive;
mod repair;
mod validate;

use std::sync::LazyLock;

use serde_json::{Map, Value, json};
pub(crate) use validate::Checker;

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

/// "Any value", spelled out: given `true` some hosts drop every tool, and given `{}`
/// models send everything as a string.
pub fn any_value() -> Value {
    ["string", "number", "boolean", "object", "array", "null"]
        .iter()
        .map(|kind| json!({"type": kind}))
        .collect()
}

/// The schemas directly inside a schema, each with the keyword that holds it.
/// A property that is named like a keyword is never mistaken for one.
pub fn children(schema: &mut Map<String, Value>) -> impl Iterator<Item = (&str, &mut Value)> {
    schema.iter_mut().flat_map(|(keyword, value)| {
        let inside: Vec<&mut Value> = match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                value,
            ) => value
                .as_object_mut()
                .into_iter()
                .flat_map(Map::values_mut)
                .collect(),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(list)) => {
                list.iter_mut().collect()
            }
            (
                "items"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                value,
            ) => vec![value],
            _ => Vec::new(),
        };
        inside
            .into_iter()
            .map(move |child| (keyword.as_str(), child))
    })
}

/// What a local `$ref` points at.
pub fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

/// The items of a keyword that holds a list; none if it holds anything else.
pub fn list<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema
        .get(keyword)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// The types that a schema names, whether as a string or as a list.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    schema["type"]
        .as_str()
        .into_iter()
        .chain(list(schema, "type").iter().filter_map(Value::as_str))
}

/// Takes `null` out of each optional property: leaving it out says the same, and every host accepts that.
pub fn strip_optional_nulls(schema: &mut Map<String, Value>) {
    static NULLS: LazyLock<[(&str, Value); 3]> = LazyLock::new(|| {
        [
            ("type", json!("null")),
            ("enum", Value::Null),
            ("anyOf", json!({"type": "null"})),
        ]
    });
    let required = schema
        .get("required")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for (name, property) in properties.into_iter().flatten() {
        let Value::Object(property) = property else {
            continue;
        };
        if required.iter().any(|required| required == name) {
            continue;
        }
        for (keyword, null) in &*NULLS {
            let keyword = *keyword;
            let Some(Value::Array(choices)) = property.get_mut(keyword) else {
                continue;
            };
            if choices.iter().any(|choice| choice != null) {
                choices.retain(|choice| choice != null);
            }
            match (keyword, &mut choices[..]) {
                ("type", [only]) => property[keyword] = only.take(),
                ("anyOf", [Value::Object(only)]) => {
                    let only = std::mem::take(only);
                    property.remove(keyword);
                    for (keyword, value) in only {
                        property.entry(keyword).or_insert(value);
                    }
                }
                _ => {}
            }
        }
        if property.get("default") == Some(&Value::Null) {
            property.remove("default");
        }
    }
}

/// Turns a list of types into a union, each branch with the keywords of its type.
pub fn split_types(schema: &mut Map<String, Value>) {
    if schema.contains_key("anyOf") || !schema.get("type").is_some_and(Value::is_array) {
        return;
    }
    let kinds = schema.remove("type").unwrap_or_default();
    let shared = schema.clone();
    let mut branch = |kind: &Value| {
        let keywords: &[&str] = match kind.as_str() {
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
        };
        let mut branch = json!({"type": kind});
        for (keyword, value) in keywords
            .iter()
            .filter_map(|keyword| shared.get_key_value(*keyword))
        {
            schema.remove(keyword);
            branch[keyword] = value.clone();
        }
        branch
    };
    let branches = kinds
        .as_array()
        .into_iter()
        .flatten()
        .map(&mut branch)
        .collect();
    schema.insert("anyOf".into(), branches);
}

/// Gives a root the `type` and `properties` that hosts insist on. Some servers send only the
/// map of properties, or an example of the arguments; their keys become the properties.
pub(crate) fn make_object_root(schema: &mut Value) {
    const KEYWORDS: [&str; 9] = [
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
    let Value::Object(root) = schema else { return };
    if !root
        .keys()
        .any(|key| key.starts_with('$') || KEYWORDS.contains(&key.as_str()))
    {
        let property = |(name, value)| match value {
            Value::Object(_) => (name, value),
            Value::Bool(_) => (name, json!({"type": "boolean"})),
            Value::Number(_) => (name, json!({"type": "number"})),
            _ => (name, json!({"anyOf": any_value()})),
        };
        let properties = std::mem::take(root).into_iter().map(property).collect();
        root.insert("properties".into(), Value::Object(properties));
    }
    root.entry("type").or_insert_with(|| "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
}
