//! The questions that the suite expects a server to put.

use serde_json::{Value, json};
use toolbind::Question;

/// A form with one required field.
pub(crate) fn form(key: &str, field: &str, kind: &str) -> Question {
    let schema = json!({
        "type": "object",
        "properties": {field: {"type": kind}},
        "required": [field],
    });
    Question::form(key, &format!("Give the {field}."), schema)
}

pub(crate) fn user_name() -> Question {
    form("user_name", "name", "string")
}

pub(crate) fn confirmation() -> Question {
    form("confirm", "ok", "boolean")
}

pub(crate) fn sampling(key: &str) -> Question {
    let message = json!({"role": "user", "content": {"type": "text", "text": "Say something."}});
    let params = json!({"messages": [message], "maxTokens": 100});
    Question::new(key, "sampling/createMessage", params)
}

pub(crate) fn roots() -> Question {
    Question::new("client_roots", "roots/list", json!({}))
}

/// A form with a default for each type of field.
pub(crate) fn defaults() -> Question {
    form_of(json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {
            "type": "string",
            "enum": ["active", "inactive", "pending"],
            "default": "active",
        },
        "verified": {"type": "boolean", "default": true},
    }))
}

/// A form with each way to write a choice.
pub(crate) fn enums() -> Question {
    let plain = ["option1", "option2", "option3"];
    let titled = json!([
        {"const": "value1", "title": "Choice 1"},
        {"const": "value2", "title": "Choice 2"},
        {"const": "value3", "title": "Choice 3"},
    ]);
    form_of(json!({
        "untitledSingle": {"type": "string", "enum": plain},
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {
            "type": "string",
            "enum": ["opt1", "opt2", "opt3"],
            "enumNames": ["A", "B", "C"],
        },
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": plain}},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }))
}

fn form_of(properties: Value) -> Question {
    let schema = json!({"type": "object", "properties": properties});
    Question::form("form", "Fill this in.", schema)
}
