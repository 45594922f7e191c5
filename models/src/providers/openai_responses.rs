//! OpenAI Responses.

use serde_json::{Value, json};
use toolbind_registry::schema::list;

use super::openai_dialects::{PLAIN, STRICT};
use super::provider::{Answer, Definition, Provider, ToolCall};
use crate::schema::Dialect;

pub(super) struct OpenAiResponses;

impl Provider for OpenAiResponses {
    fn dialect(&self) -> &'static Dialect {
        &PLAIN
    }

    fn strict_dialect(&self) -> Option<&'static Dialect> {
        Some(&STRICT)
    }

    fn definition(&self, tool: Definition) -> Value {
        let is_strict = tool.is_strict;
        let mut definition = tool.into_json("parameters");
        definition["type"] = "function".into();
        // This API takes a missing `strict` for true.
        definition["strict"] = is_strict.into();
        definition
    }

    fn turn(&self, response: &Value) -> Vec<Value> {
        list(response, "output").to_vec()
    }

    fn calls(&self, response: &Value) -> Vec<ToolCall> {
        let items = list(response, "output").iter();
        items
            .filter_map(|item| ToolCall::read(item, &item["call_id"], "arguments"))
            .collect()
    }

    fn stop_reason<'a>(&self, response: &'a Value) -> Option<&'a str> {
        response["status"].as_str()
    }

    fn messages(&self, answers: &[Answer]) -> Vec<Value> {
        answers.iter().map(output_item).collect()
    }
}

fn output_item(answer: &Answer) -> Value {
    let text = answer.text_with_error_prefix();
    let output: Value = if answer.images.is_empty() {
        text.into()
    } else {
        let mut parts = vec![json!({"type": "input_text", "text": text})];
        for image in &answer.images {
            parts.push(json!({"type": "input_image", "image_url": image.data_url()}));
        }
        parts.into()
    };
    json!({"type": "function_call_output", "call_id": answer.call.id, "output": output})
}
