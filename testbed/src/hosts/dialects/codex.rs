//! Codex, over OpenAI's Responses API. The model reaches each tool from JavaScript.

use serde_json::{Value, json};

use super::dialect::{Dialect, Outcome, items, lines_at};

/// Keeps Codex from answering "still running" to a slow call.
const PRAGMA: &str = r#"// @exec: {"yield_time_ms": 600000}"#;

/// Prints a server's text as it is, and anything else as JSON.
const PRINT: &str = "
const blocks = result?.content?.length ? result.content : [result];
for (const block of blocks) text(block?.text ?? block);
";

pub(super) struct Codex;

impl Dialect for Codex {
    fn is_side_request(&self, _: &Value) -> bool {
        false
    }

    fn last_result(&self, request: &Value) -> String {
        let input = items(&request["input"]);
        match input.iter().rev().find_map(|item| item.get("output")) {
            // The first part only says how the JavaScript ended.
            Some(Value::Array(parts)) => lines_at(parts.get(1..).unwrap_or_default(), "/text"),
            Some(Value::String(text)) => text.clone(),
            _ => String::new(),
        }
    }

    fn call(&self, id: &str, name: &str, arguments: &Value) -> Vec<Value> {
        let call = format!("tools[{}]({arguments})", json!(name));
        exec(id, &format!("const result = await {call};{PRINT}"))
    }

    fn list_tools(&self, id: &str, _: &Value, _: &str) -> Outcome {
        let code = r#"text(ALL_TOOLS.map(tool => tool.name).join("\n"))"#;
        Outcome::Send(exec(id, code))
    }

    fn load_skill(&self, id: &str, name: &str, text: &str) -> Outcome {
        let Some(path) = listed_skill(name, text) else {
            return Outcome::Known(format!("Codex lists no skill `{name}`"));
        };
        let quoted = path.replace('\'', r"'\''");
        let arguments = json!({"cmd": format!("cat '{quoted}'"), "login": false});
        let code = format!("text((await tools.exec_command({arguments})).output)");
        Outcome::Send(exec(id, &code))
    }

    fn finish(&self, id: &str) -> Vec<Value> {
        let content = json!([{"type": "output_text", "text": "done"}]);
        let item = json!({"type": "message", "id": id, "role": "assistant", "content": content});
        response(id, item)
    }
}

/// The file of the first skill of this name. The prompt has a line such as
/// `- NAME: (file: r2/NAME/SKILL.md)` for each skill, and another that says which folder `r2` is.
fn listed_skill(name: &str, text: &str) -> Option<String> {
    let start = format!("- {name}: ");
    let mut entries = text.lines().filter(|line| line.starts_with(&start));
    let (_, file) = entries.find_map(|line| line.rsplit_once("(file: "))?;
    let (root, rest) = file.strip_suffix(')')?.split_once('/')?;
    if root.is_empty() {
        return Some(format!("/{rest}"));
    }
    let start = format!("- `{root}` = `");
    let folder = text.lines().find_map(|line| line.strip_prefix(&start))?;
    Some(format!("{}/{rest}", folder.strip_suffix('`')?))
}

fn exec(id: &str, code: &str) -> Vec<Value> {
    let item = json!({
        "type": "custom_tool_call",
        "call_id": id,
        "namespace": "functions",
        "name": "exec",
        "input": format!("{PRAGMA}\n{code}"),
    });
    response(id, item)
}

fn response(id: &str, item: Value) -> Vec<Value> {
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}
