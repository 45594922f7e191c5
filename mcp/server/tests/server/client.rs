//! Sends requests straight to a server's HTTP service.

use std::net::SocketAddr;

use axum::body::{Body, to_bytes};
use axum::extract::ConnectInfo;
use axum::http::Request;
use serde_json::{Value, json};
use toolbind::server::{HttpService, Server};
use tower_service::Service;

#[derive(Clone)]
pub(crate) struct Client(HttpService);

impl Client {
    pub(crate) fn of(server: Server) -> Self {
        Self(server.http().no_auth().json_only().into_service())
    }

    /// Gives the whole reply, with its `result` or its `error`.
    pub(crate) async fn request(&self, method: &str, params: Value) -> Value {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request = Request::post("/mcp")
            .header("host", "localhost")
            .header("content-type", "application/json")
            .extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1))))
            .body(Body::from(message.to_string()))
            .unwrap();
        let response = self.0.clone().call(request).await.unwrap();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    pub(crate) async fn call(&self, name: &str) -> Value {
        let reply = self.request("tools/call", json!({"name": name})).await;
        reply["result"]["content"][0]["text"].clone()
    }

    /// A resource's text, or `null` if there is none.
    pub(crate) async fn read(&self, uri: &str) -> Value {
        let reply = self.request("resources/read", json!({"uri": uri})).await;
        reply["result"]["contents"][0]["text"].clone()
    }
}
