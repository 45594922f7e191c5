//! The server's tools: how they are listed, and what they do.

use serde_json::{Value, json};

use super::script::{Script, Sink, secret};

/// The tools that a scripted server starts with.
///
/// | Tool | What it does |
/// |---|---|
/// | `ask` | Asks for a name and gives the answer. Unless `modern`, `times` repeats the question. |
/// | `crash` | Over stdio, exits with 7. |
/// | `echo` | Gives `result` as its whole result, if that is an object. |
/// | `env` | Gives the variable `name`, or else the working folder. With `fail`, as an error. |
/// | `grow` | Adds the tool `grown`, removes `look`, and announces the change. |
/// | `hang` | Never answers. |
/// | `look` | Is read-only. With `withdraw`, it cancels the question of `ask`. |
/// | `progress` | Reports three steps. With `hang`, it then never answers. |
/// | `repeat` | Gives an arrow `times` times. |
///
/// Any other call gives the tool's name and its arguments.
pub const TOOLS: [&str; 9] = [
    "ask", "crash", "echo", "env", "grow", "hang", "look", "progress", "repeat",
];

/// The request ID under which `ask` puts a single question.
const QUESTION_ID: &str = "q";

impl Script {
    /// The result of `tools/list`.
    pub(super) fn page(&self, cursor: Option<&str>) -> Value {
        let tools = self.definitions();
        let (first, rest) = tools.split_at(2);
        match cursor {
            None if self.has("paged") => json!({"tools": first, "nextCursor": "2"}),
            None if self.has("empty-cursor") => json!({"tools": first, "nextCursor": ""}),
            _ if self.has("same-cursor") => json!({"tools": tools, "nextCursor": "again"}),
            _ if self.has("empty-last-cursor") => json!({"tools": tools, "nextCursor": ""}),
            _ if self.has("endless") => endless_page(&tools, cursor),
            Some(_) => json!({"tools": rest}),
            None => json!({"tools": tools}),
        }
    }

    fn definitions(&self) -> Vec<Value> {
        let mut tools = Vec::new();
        if !self.has("only-changed") {
            tools.extend(TOOLS.map(definition));
        }
        let changed = std::fs::read(self.beside_journal("tools")).unwrap_or_default();
        let changed: Vec<Value> = serde_json::from_slice(&changed).unwrap_or_default();
        tools.retain(|tool| changed.iter().all(|other| other["name"] != tool["name"]));
        tools.extend(changed.into_iter().filter(|tool| tool["gone"] != true));
        tools
    }

    /// The result of `tools/call`, or `None` if the call is left open.
    pub(super) fn call(&self, id: &Value, params: &Value, sink: &Sink) -> Option<Value> {
        let arguments = &params["arguments"];
        match params["name"].as_str().unwrap() {
            "ask" => self.ask(id, params, sink),
            "echo" if arguments["result"].is_object() => Some(arguments["result"].clone()),
            "env" => Some(env(arguments)),
            "grow" => Some(self.grow()),
            "hang" => {
                self.hold("hang", id, sink);
                None
            }
            "look" if arguments["withdraw"] == true => {
                sink.notify("notifications/cancelled", json!({"requestId": QUESTION_ID}));
                Some(text("withdrawn"))
            }
            "progress" => self.progress(id, params, sink),
            "repeat" => {
                let times = arguments["times"].as_u64().unwrap();
                Some(text("→".repeat(times as usize)))
            }
            name => Some(text(format!("{name} {arguments}"))),
        }
    }

    fn ask(&self, id: &Value, params: &Value, sink: &Sink) -> Option<Value> {
        if params["requestState"] == "asked" {
            return Some(text(&params["inputResponses"]["who"]["content"]));
        }
        let form = json!({
            "message": "Who?",
            "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
        });
        if self.has("modern") {
            return Some(json!({
                "resultType": "input_required",
                "requestState": "asked",
                "inputRequests": {"who": {"method": "elicitation/create", "params": form}},
            }));
        }
        self.hold("ask", id, sink);
        if let Some(times) = params["arguments"]["times"].as_u64() {
            for number in 0..times {
                sink.request(number.into(), "elicitation/create", form.clone());
            }
        } else {
            sink.request(QUESTION_ID.into(), "elicitation/create", form);
        }
        None
    }

    /// Ends the open call to `ask` with what the client answered.
    pub(super) fn finish_asking(&self, answer: &Value) {
        let Some(call) = self.held().remove("ask") else {
            return;
        };
        let said = answer.get("error").unwrap_or(&answer["result"]["content"]);
        call.sink.answer(&call.id, text(said));
    }

    fn grow(&self) -> Value {
        let changed = json!([
            {"name": "grown", "inputSchema": {"type": "object"}},
            {"name": "look", "gone": true},
        ]);
        std::fs::write(self.beside_journal("tools"), changed.to_string()).unwrap();
        if let Some(listener) = self.held().get("changes") {
            let params = if listener.id.is_null() {
                json!({})
            } else {
                json!({"_meta": {"io.modelcontextprotocol/subscriptionId": listener.id}})
            };
            listener
                .sink
                .notify("notifications/tools/list_changed", params);
        }
        text("grew")
    }

    fn progress(&self, id: &Value, params: &Value, sink: &Sink) -> Option<Value> {
        let token = &params["_meta"]["progressToken"];
        for step in 1..=3 {
            let report = json!({"progressToken": token, "progress": step, "total": 3});
            sink.notify("notifications/progress", report);
        }
        if params["arguments"]["hang"] == true {
            self.hold("hang", id, sink);
            return None;
        }
        Some(text("done"))
    }
}

fn definition(name: &str) -> Value {
    let description = format!("Does {name}. {}", secret());
    json!({
        "name": name,
        "description": description.trim(),
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": name == "look"},
    })
}

fn endless_page(tools: &[Value], cursor: Option<&str>) -> Value {
    let number: u32 = cursor.unwrap_or("0").parse().unwrap();
    let tools = if number == 0 { tools } else { &[] };
    json!({"tools": tools, "nextCursor": (number + 1).to_string()})
}

fn env(arguments: &Value) -> Value {
    let mut result = match arguments["name"].as_str() {
        Some(name) => text(std::env::var(name).unwrap_or("unset".into())),
        None => text(std::env::current_dir().unwrap().display()),
    };
    let fails = arguments["fail"] == true;
    result["isError"] = fails.into();
    result
}

fn text(text: impl ToString) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}
