//! Gemini `generateContent`.

use serde_json::{Value, json};
use toolbind_registry::schema::list;

use super::provider::{Answer, Definition, Provider, ToolCall};
use crate::schema::Dialect;

const DIALECT: Dialect = Dialect {
    constraints: &["format", "maxItems", "maximum", "minItems", "minimum"],
    key_marks: Some(""),
    ..Dialect::FULL
};

pub(super) struct Gemini;

impl Provider for Gemini {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn strict_dialect(&self) -> Option<&'static Dialect> {
        None
    }

    fn max_tools(&self) -> Option<usize> {
        Some(512)
    }

    fn definition(&self, tool: Definition) -> Value {
        tool.into_json("parametersJsonSchema")
    }

    fn tools_field(&self, definitions: &[Value]) -> Value {
        if definitions.is_empty() {
            return json!([]);
        }
        json!([{"functionDeclarations": definitions}])
    }

    fn turn(&self, response: &Value) -> Vec<Value> {
        Vec::from_iter(response.pointer("/candidates/0/content").cloned())
    }

    fn calls(&self, response: &Value) -> Vec<ToolCall> {
        list(&response["candidates"][0]["content"], "parts")
            .iter()
            .map(|part| &part["functionCall"])
            .filter_map(|call| ToolCall::read(call, &call["id"], "args"))
            .collect()
    }

    fn stop_reason<'a>(&self, response: &'a Value) -> Option<&'a str> {
        response["candidates"][0]["finishReason"].as_str()
    }

    fn messages(&self, answers: &[Answer]) -> Vec<Value> {
        let parts: Value = answers.iter().map(result_part).collect();
        vec![json!({"role": "user", "parts": parts})]
    }
}

fn result_part(answer: &Answer) -> Value {
    let key = if answer.is_error { "error" } else { "output" };
    let mut response = json!({"name": answer.call.name, "response": {key: answer.text}});
    if let Some(id) = &answer.call.id {
        response["id"] = id.as_str().into();
    }
    if !answer.images.is_empty() {
        let images = answer.images.iter();
        response["parts"] = images
            .map(|image| json!({"inlineData": {"mimeType": image.mime_type, "data": image.data}}))
            .collect();
    }
    json!({"functionResponse": response})
}
