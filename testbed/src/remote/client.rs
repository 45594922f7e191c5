//! A bare MCP client of the stateless generation.

use std::time::Duration;

use reqwest::Response;
use serde_json::{Value, json};

/// Sends requests to one server, each with the same headers.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    /// The server's URL, without a path.
    pub base_url: String,
    headers: Vec<(&'static str, String)>,
}

impl Client {
    /// A client with no headers of its own.
    pub fn new(base_url: &str) -> Self {
        let http = toolbind::bridge::http_client().unwrap();
        Self {
            http,
            base_url: base_url.into(),
            headers: Vec::new(),
        }
    }

    /// A copy that sends this header, in place of any other of its name.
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

    /// Posts a body as JSON, whatever it holds.
    pub async fn post(&self, path: &str, body: String) -> reqwest::Result<Response> {
        let url = format!("{}{path}", self.base_url);
        let mut request = self
            .http
            .post(url)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .timeout(Duration::from_secs(60));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        request.body(body).send().await
    }

    /// Sends an MCP request, with the headers and metadata that the protocol demands.
    pub async fn send(&self, method: &str, mut params: Value) -> Response {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        });
        let mut client = self
            .with("mcp-protocol-version", "2026-07-28")
            .with("mcp-method", method);
        if let Some(name) = params["name"].as_str() {
            client = client.with("mcp-name", name);
        }
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        client.post("/mcp", request.to_string()).await.unwrap()
    }

    /// The text of the result or of the error; `ASKS` for a question.
    pub async fn call(&self, name: &str) -> String {
        let response = self.send("tools/call", json!({"name": name})).await;
        let reply: Value = response.json().await.unwrap();
        if let Some(text) = reply["result"]["content"][0]["text"].as_str() {
            return text.into();
        }
        if let Some(message) = reply["error"]["message"].as_str() {
            return message.into();
        }
        assert!(reply["result"]["inputRequests"].is_object(), "{reply}");
        "ASKS".into()
    }

    /// The listed tools whose names start with `prefix`, without it.
    pub async fn tools(&self, prefix: &str) -> Vec<String> {
        let response = self.send("tools/list", json!({})).await;
        let reply: Value = response.json().await.unwrap();
        let Some(tools) = reply["result"]["tools"].as_array() else {
            panic!("{reply}");
        };
        tools
            .iter()
            .filter_map(|tool| tool["name"].as_str())
            .filter_map(|name| name.strip_prefix(prefix))
            .map(Into::into)
            .collect()
    }

    /// Waits until [`Self::tools`] gives exactly these.
    pub async fn comes_to_list(&self, prefix: &str, tools: &[&str]) {
        let what = format!("{prefix} lists {tools:?}");
        eventually(&what, async || self.tools(prefix).await == tools).await;
    }
}

/// Waits for a condition without blocking the thread, and panics if it never holds.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..1000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came true that {what}");
}
