//! The schema of a form, in the narrow dialect that MCP allows there.

use serde_json::Value;

use crate::schema::{Direction, portable};

/// Narrows a schema that was derived from a struct.
pub(super) fn form_schema(schema: Value) -> Value {
    let mut schema = portable(schema, Direction::Input);
    if let Some(root) = schema.as_object_mut() {
        root.remove("additionalProperties");
    }
    if let Some(fields) = schema["properties"].as_object_mut() {
        for field in fields.values_mut() {
            list_choices(field);
        }
    }
    schema
}

/// schemars writes an enum with documented variants as a union, and a form
/// wants a list.
fn list_choices(field: &mut Value) {
    let Some(keywords) = field.as_object_mut() else {
        return;
    };
    let Some(Value::Array(branches)) = keywords.remove("oneOf") else {
        return;
    };
    let mut choices = Vec::new();
    for branch in branches {
        match branch["enum"].as_array() {
            Some(several) => choices.extend_from_slice(several),
            None => choices.push(branch["const"].clone()),
        }
    }
    field["enum"] = choices.into();
    field["type"] = "string".into();
}
