//! Anthropic Messages.

use serde_json::{Value, json};
use toolbind_registry::schema::list;

use super::provider::{Answer, Definition, Provider, ToolCall};
use crate::schema::{Cost, Dialect, Strict};

pub(super) const PLAIN: Dialect = Dialect {
    key_marks: Some(".-"),
    ..Dialect::FULL
};

pub(super) const STRICT: Dialect = Dialect {
    constraints: &["const", "default", "format"],
    formats: &[
        "date",
        "date-time",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "time",
        "uri",
        "uuid",
    ],
    strict: Some(Strict {
        requires_all: false,
        max_depth: usize::MAX,
        per_tool: Cost::UNLIMITED,
        per_request: Cost {
            tools: 20,
            optional: 24,
            unions: 16,
            ..Cost::UNLIMITED
        },
    }),
    ..PLAIN
};

pub(super) struct Anthropic;

impl Provider for Anthropic {
    fn dialect(&self) -> &'static Dialect {
        &PLAIN
    }

    fn strict_dialect(&self) -> Option<&'static Dialect> {
        Some(&STRICT)
    }

    fn definition(&self, tool: Definition) -> Value {
        tool.into_json("input_schema")
    }

    fn turn(&self, response: &Value) -> Vec<Value> {
        match response.get("content") {
            Some(content) => vec![json!({"role": "assistant", "content": content})],
            None => Vec::new(),
        }
    }

    fn calls(&self, response: &Value) -> Vec<ToolCall> {
        let mut calls: Vec<ToolCall> = Vec::new();
        for block in list(response, "content") {
            // Another model took over here, perhaps in the middle of a call.
            if block["type"] == "fallback"
                && let Some(last) = calls.last_mut()
            {
                last.end_with("fallback");
            }
            calls.extend(ToolCall::read(block, &block["id"], "input"));
        }
        calls
    }

    fn stop_reason<'a>(&self, response: &'a Value) -> Option<&'a str> {
        response["stop_reason"].as_str()
    }

    fn messages(&self, answers: &[Answer]) -> Vec<Value> {
        let blocks: Value = answers.iter().map(result_block).collect();
        vec![json!({"role": "user", "content": blocks})]
    }
}

fn result_block(answer: &Answer) -> Value {
    let mut content = vec![json!({"type": "text", "text": answer.text})];
    for image in &answer.images {
        let source = json!({"type": "base64", "media_type": image.mime_type, "data": image.data});
        content.push(json!({"type": "image", "source": source}));
    }
    json!({
        "type": "tool_result",
        "tool_use_id": answer.call.id,
        "content": content,
        "is_error": answer.is_error,
    })
}
