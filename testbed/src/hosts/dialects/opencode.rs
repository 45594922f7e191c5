//! opencode, over OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::dialect::{Dialect, Outcome, items, lines_at};

pub(super) struct Opencode;

impl Dialect for Opencode {
    fn last_result(&self, request: &Value) -> String {
        let messages = items(&request["messages"]);
        let result = messages.iter().rfind(|message| message["role"] == "tool");
        let text = result.and_then(|message| message["content"].as_str());
        text.unwrap_or_default().to_owned()
    }

    fn call(&self, id: &str, name: &str, arguments: &Value) -> Vec<Value> {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": 0, "id": id, "type": "function", "function": function});
        let delta = json!({"role": "assistant", "tool_calls": [call]});
        chunk(id, delta, "tool_calls")
    }

    fn list_tools(&self, _: &str, request: &Value, _: &str) -> Outcome {
        Outcome::Known(lines_at(items(&request["tools"]), "/function/name"))
    }

    fn load_skill(&self, id: &str, name: &str, _: &str) -> Outcome {
        Outcome::Send(self.call(id, "skill", &json!({"name": name})))
    }

    fn finish(&self, id: &str) -> Vec<Value> {
        chunk(id, json!({"role": "assistant", "content": "done"}), "stop")
    }
}

fn chunk(id: &str, delta: Value, finish_reason: &str) -> Vec<Value> {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    vec![json!({"id": id, "choices": [choice]})]
}
