//! A bare MCP client of the stateless generation.

use std::time::Duration;

use reqwest::Response;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub base_url: String,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    pub fn new(base_url: &str) -> Self {
        let http = toolbind::bridge::http_client().unwrap();
        Self {
            http,
            base_url: base_url.into(),
            headers: Vec::new(),
        }
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(old, _)| *old != name);
        client.headers.push((name, value.into()));
        client
    }

    /// Claims a plugin ID, with a secret.
    pub fn posing_as(&self, id: &str, secret: &str) -> Self {
        self.with("mattermost-plugin-id", id)
            .with("authorization", &format!("Bearer {secret}"))
    }

    pub async fn post(&self, path: &str, body: String) -> reqwest::Result<Response> {
        let request = (self.http.post(format!("{}{path}", self.base_url)))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let request = self
            .headers
            .iter()
            .fold(request, |it, (name, value)| it.header(*name, value));
        request
            .timeout(Duration::from_secs(60))
            .body(body)
            .send()
            .await
    }

    pub async fn send(&self, method: &str, mut params: Value) -> Response {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        });
        let client = self
            .with("mcp-protocol-version", "2026-07-28")
            .with("mcp-method", method);
        let client = params["name"]
            .as_str()
            .iter()
            .fold(client, |it, name| it.with("mcp-name", name));
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        client.post("/mcp", request.to_string()).await.unwrap()
    }

    /// The text of the result or of the error; `ASKS` for a question.
    pub async fn call(&self, name: &str) -> String {
        let reply: Value = self
            .send("tools/call", json!({"name": name}))
            .await
            .json()
            .await
            .unwrap();
        let text = reply["result"]["content"][0]["text"].as_str();
        let asks = reply["result"]["inputRequests"]
            .is_object()
            .then_some("ASKS");
        text.or(reply["error"]["message"].as_str())
            .or(asks)
            .unwrap()
            .into()
    }

    /// The listed tools whose names start with `prefix`, without it.
    pub async fn tools(&self, prefix: &str) -> Vec<String> {
        let reply: Value = self
            .send("tools/list", json!({}))
            .await
            .json()
            .await
            .unwrap();
        let tools = reply["result"]["tools"]
            .as_array()
            .unwrap_or_else(|| panic!("{reply}"))
            .iter();
        tools
            .filter_map(|tool| Some(tool["name"].as_str()?.strip_prefix(prefix)?.into()))
            .collect()
    }

    pub async fn comes_to_list(&self, prefix: &str, tools: &[&str]) {
        eventually(&format!("{prefix} lists {tools:?}"), async || {
            self.tools(prefix).await == tools
        })
        .await;
    }
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..1000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came true that {what}");
}
