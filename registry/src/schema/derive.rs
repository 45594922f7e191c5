//! The exact schemas of Rust types.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

/// A type's `JsonSchema::json_schema`. As a pointer, it spares each tool a
/// copy of the code here.
pub type Describe = fn(&mut SchemaGenerator) -> Schema;

/// The schema of a tool's structured content.
#[derive(Debug)]
pub struct OutputSchema {
    pub(crate) schema: Value,
    /// MCP wants an object, so any other value travels as `{"result": …}`.
    pub(crate) is_wrapped: bool,
}

/// The schema that calls are checked against.
pub(crate) fn input_schema(describe: Describe) -> Value {
    let mut generator = inlining_generator(SchemaSettings::draft2020_12());
    let mut schema = describe(&mut generator).to_value();
    add_definitions(&mut schema, generator);
    if let Some(root) = schema.as_object_mut() {
        root.remove("description");
        root.insert("type".into(), "object".into());
        root.entry("properties").or_insert_with(|| json!({}));
    }
    schema
}

/// `None` for a type that is written as text, or as any value at all.
pub(crate) fn output_schema(describe: Describe) -> Option<OutputSchema> {
    let mut generator = inlining_generator(SchemaSettings::draft2020_12().for_serialize());
    let mut schema = describe(&mut generator).to_value();
    if schema.is_boolean() || schema["type"] == "string" {
        return None;
    }
    let is_wrapped = schema["type"] != "object";
    if is_wrapped {
        schema = json!({
            "type": "object",
            "properties": {"result": schema},
            "required": ["result"],
        });
    }
    add_definitions(&mut schema, generator);
    Some(OutputSchema { schema, is_wrapped })
}

fn inlining_generator(mut settings: SchemaSettings) -> SchemaGenerator {
    settings.inline_subschemas = true;
    settings.into_generator()
}

/// Only recursive types are left as definitions.
fn add_definitions(schema: &mut Value, mut generator: SchemaGenerator) {
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema["$defs"] = definitions.into();
    }
}
