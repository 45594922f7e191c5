//! Claude Code, over Anthropic's Messages API.

use serde_json::{Value, json};

use super::dialect::{Dialect, Outcome, items, lines_at};

/// Part of the line after which the host names the tools that it has not described.
const DEFERRED: &str = "deferred tools are now available";

pub(super) struct Claude;

impl Dialect for Claude {
    fn last_result(&self, request: &Value) -> String {
        let messages = items(&request["messages"]);
        let Some(call) = messages.iter().rposition(|it| it["role"] == "assistant") else {
            return String::new();
        };
        let mut lines = Vec::new();
        for message in &messages[call..] {
            // A skill's text follows the result, as if the user had written it.
            if message["role"] == "user" {
                collect(&message["content"], &mut lines);
            }
        }
        lines.join("\n")
    }

    // The host runs a deferred tool even if the model has not searched for it.
    fn call(&self, id: &str, name: &str, arguments: &Value) -> Vec<Value> {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        let delta = json!({"type": "input_json_delta", "partial_json": arguments.to_string()});
        message(id, block, delta, "tool_use")
    }

    fn list_tools(&self, _: &str, request: &Value, text: &str) -> Outcome {
        let mut names = lines_at(items(&request["tools"]), "/name");
        for announcement in text.split(DEFERRED).skip(1) {
            let lines = announcement.lines().skip(1);
            for name in lines.take_while(|line| line.starts_with(char::is_alphabetic)) {
                names += &format!("\n{name}");
            }
        }
        Outcome::Known(names)
    }

    fn load_skill(&self, id: &str, name: &str, _: &str) -> Outcome {
        Outcome::Send(self.call(id, "Skill", &json!({"skill": name})))
    }

    fn finish(&self, id: &str) -> Vec<Value> {
        let block = json!({"type": "text", "text": ""});
        let delta = json!({"type": "text_delta", "text": "done"});
        message(id, block, delta, "end_turn")
    }
}

fn collect<'a>(content: &'a Value, lines: &mut Vec<&'a str>) {
    lines.extend(content.as_str());
    for block in items(content) {
        for key in ["text", "tool_name", "content"] {
            collect(&block[key], lines);
        }
    }
}

fn message(id: &str, block: Value, delta: Value, stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let start = json!({
        "id": format!("message_{id}"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": start}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}
