//! Bedrock Converse.

use serde_json::{Value, json};
use toolbind_registry::schema::list;

use super::anthropic;
use super::provider::{Answer, Definition, Provider, ToolCall};
use crate::schema::Dialect;

pub(super) struct Bedrock;

impl Provider for Bedrock {
    /// Bedrock passes a schema on to the model, and Claude's rules are the tightest there.
    fn dialect(&self) -> &'static Dialect {
        &anthropic::PLAIN
    }

    fn strict_dialect(&self) -> Option<&'static Dialect> {
        Some(&anthropic::STRICT)
    }

    fn definition(&self, mut tool: Definition) -> Value {
        tool.schema = json!({"json": tool.schema});
        json!({"toolSpec": tool.into_json("inputSchema")})
    }

    fn turn(&self, response: &Value) -> Vec<Value> {
        Vec::from_iter(response.pointer("/output/message").cloned())
    }

    fn calls(&self, response: &Value) -> Vec<ToolCall> {
        list(&response["output"]["message"], "content")
            .iter()
            .map(|block| &block["toolUse"])
            .filter_map(|call| ToolCall::read(call, &call["toolUseId"], "input"))
            .collect()
    }

    fn stop_reason<'a>(&self, response: &'a Value) -> Option<&'a str> {
        response["stopReason"].as_str()
    }

    fn messages(&self, answers: &[Answer]) -> Vec<Value> {
        let blocks: Value = answers.iter().map(result_block).collect();
        vec![json!({"role": "user", "content": blocks})]
    }
}

/// Only some models know `status`. So an error has a prefix too, and a success
/// leaves the field out.
fn result_block(answer: &Answer) -> Value {
    let mut content = vec![json!({"text": answer.text_with_error_prefix()})];
    for image in &answer.images {
        let format = image.mime_type.trim_start_matches("image/");
        content.push(json!({"image": {"format": format, "source": {"bytes": image.data}}}));
    }
    let mut result = json!({"toolUseId": answer.call.id, "content": content});
    if answer.is_error {
        result["status"] = "error".into();
    }
    json!({"toolResult": result})
}
