//! Schemas from Rust types, in a form that every host accepts.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{STANDARD_FORMATS, any_value, children, list, split_types, strip_optional_nulls};

/// The schema of a tool's structured content.
pub struct OutputSchema {
    pub(crate) schema: Value,
    /// MCP wants an object, so any other value travels as `{"result": …}`.
    pub(crate) wrapped: bool,
}

/// A type's `JsonSchema::json_schema`. As a pointer, it spares each tool a copy of the code here.
pub(crate) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// The type's exact schema, which calls are checked against.
pub(crate) fn input_schema(describe: Describe) -> Value {
    let mut schema = generate(SchemaSettings::draft2020_12(), describe, false);
    if let Some(root) = schema.as_object_mut() {
        root.remove("description");
        root.insert("type".into(), "object".into());
        root.entry("properties").or_insert_with(|| json!({}));
    }
    schema
}

pub(crate) fn output_schema<T: JsonSchema>() -> Option<OutputSchema> {
    describe_output(T::json_schema)
}

fn describe_output(describe: Describe) -> Option<OutputSchema> {
    let settings = || SchemaSettings::draft2020_12().for_serialize();
    let schema = generate(settings(), describe, false);
    match schema["type"].as_str() {
        Some("object") => Some(OutputSchema {
            schema,
            wrapped: false,
        }),
        Some("string") => None,
        _ if schema.is_boolean() => None,
        _ => Some(OutputSchema {
            schema: generate(settings(), describe, true),
            wrapped: true,
        }),
    }
}

fn generate(mut settings: SchemaSettings, describe: Describe, wrap: bool) -> Value {
    settings.inline_subschemas = true;
    let mut generator = settings.into_generator();
    let mut schema = describe(&mut generator).to_value();
    if wrap {
        schema =
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
    }
    // Only recursive types are left as definitions.
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
    schema
}

/// The form that is shown to hosts. Keys are sorted, whatever features `serde_json` has.
pub(crate) fn published(mut schema: Value, is_input: bool) -> Value {
    make_portable(&mut schema, is_input);
    schema.sort_all_objects();
    schema
}

fn make_portable(schema: &mut Value, is_input: bool) {
    if *schema == true {
        *schema = json!({});
    }
    let Value::Object(schema) = schema else {
        return;
    };
    if schema
        .keys()
        .all(|key| ["description", "title", "default"].contains(&key.as_str()))
    {
        let mut kinds = any_value();
        kinds
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(give_items);
        schema.insert("anyOf".into(), kinds);
        return;
    }
    if schema
        .get("format")
        .and_then(Value::as_str)
        .is_some_and(|format| !STANDARD_FORMATS.contains(&format))
    {
        schema.remove("format");
    }
    if is_input && schema.contains_key("properties") {
        strip_optional_nulls(schema);
    }
    split_types(schema);
    for (keyword, child) in children(schema) {
        if !(keyword.ends_with("Properties") && child.is_boolean()) {
            make_portable(child, is_input);
            give_items(child);
        }
    }
}

/// Some hosts refuse an array without `items`, which a tuple and "any array" lack.
fn give_items(schema: &mut Value) {
    if schema["type"] == "array" && schema.get("items").is_none() {
        let mut kinds = list(schema, "prefixItems").to_vec();
        kinds.dedup();
        schema["items"] = match &kinds[..] {
            [] => json!({}),
            [only] => only.clone(),
            _ => json!({"anyOf": kinds}),
        };
    }
}
