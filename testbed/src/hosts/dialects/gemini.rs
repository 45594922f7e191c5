//! Gemini CLI, over Google's `streamGenerateContent`.

use serde_json::{Value, json};

use super::dialect::{Dialect, Outcome, items, lines_at};

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn last_result(&self, request: &Value) -> String {
        let Some(last) = items(&request["contents"]).last() else {
            return String::new();
        };
        let parts = items(&last["parts"]);
        let output = lines_at(parts, "/functionResponse/response/output");
        output + &lines_at(parts, "/functionResponse/response/error")
    }

    fn call(&self, _: &str, name: &str, arguments: &Value) -> Vec<Value> {
        candidate(json!({"functionCall": {"name": name, "args": arguments}}))
    }

    fn list_tools(&self, _: &str, request: &Value, _: &str) -> Outcome {
        let declared = items(&request["tools"][0]["functionDeclarations"]);
        Outcome::Known(lines_at(declared, "/name"))
    }

    fn load_skill(&self, id: &str, name: &str, _: &str) -> Outcome {
        Outcome::Send(self.call(id, "activate_skill", &json!({"name": name})))
    }

    fn finish(&self, _: &str) -> Vec<Value> {
        candidate(json!({"text": "done"}))
    }
}

fn candidate(part: Value) -> Vec<Value> {
    let content = json!({"role": "model", "parts": [part]});
    vec![json!({"candidates": [{"content": content, "finishReason": "STOP"}]})]
}
