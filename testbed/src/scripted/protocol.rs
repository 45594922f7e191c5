//! What the server does with each message, whichever transport brought it.

use serde_json::{Value, json};

use super::script::{Script, Sink, is_server_process, secret};

impl Script {
    pub(super) fn receive(&self, message: &Value, sink: &Sink) {
        let method = message["method"].as_str().unwrap_or("answer");
        self.note(method);
        let id = &message["id"];
        if method == "answer" {
            self.finish_asking(message);
        } else if !id.is_null() {
            self.handle_request(method, id, &message["params"], sink);
        }
    }

    fn handle_request(&self, method: &str, id: &Value, params: &Value, sink: &Sink) {
        let is_modern = self.has("modern");
        match method {
            "server/discover" if self.has("fragile") => std::process::exit(1),
            "server/discover" if self.has("deaf") => {}
            "server/discover" if is_modern => self.discover(id, sink),
            "initialize" if !is_modern => self.initialize(id, sink),
            "subscriptions/listen" => self.listen(id, params, sink),
            "tools/list" => self.answer(id, self.page(params["cursor"].as_str()), sink),
            "tools/call" if params["arguments"]["refuse"] == true => {
                sink.refuse(id, &format!("bad key {}", secret()));
            }
            "tools/call" => {
                if let Some(result) = self.call(id, params, sink) {
                    self.answer(id, result, sink);
                }
            }
            _ => sink.refuse(id, "unknown method"),
        }
    }

    fn discover(&self, id: &Value, sink: &Sink) {
        let result = json!({
            "supportedVersions": ["2026-07-28"],
            "capabilities": capabilities(),
            "ttlMs": 0,
            "cacheScope": "private",
        });
        self.answer(id, result, sink);
    }

    fn initialize(&self, id: &Value, sink: &Sink) {
        // Over HTTP, changes are announced on the stream of a GET instead.
        if is_server_process() {
            self.hold("changes", &Value::Null, sink);
        }
        let result = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": capabilities(),
            "serverInfo": {"name": "script", "version": "1"},
        });
        self.answer(id, result, sink);
    }

    fn listen(&self, id: &Value, params: &Value, sink: &Sink) {
        let accepted = json!({
            "notifications": params["notifications"],
            "_meta": {"io.modelcontextprotocol/subscriptionId": id},
        });
        sink.notify("notifications/subscriptions/acknowledged", accepted);
        self.hold("changes", id, sink);
    }

    fn answer(&self, id: &Value, mut result: Value, sink: &Sink) {
        if self.has("modern") && result.get("resultType").is_none() {
            result["resultType"] = "complete".into();
        }
        sink.answer(id, result);
    }
}

fn capabilities() -> Value {
    json!({"tools": {"listChanged": true}})
}
