//! A program's own instructions, completions and resource updates.

use std::net::SocketAddr;

use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::http::Request;
use futures_util::StreamExt;
use serde_json::json;
use toolbind::server::{Prompt, Resource, ResourceUpdates, Server};
use toolbind::{Registry, link};
use tower_service::Service;

use crate::client::Client;

fn server() -> Server {
    let prompt = Prompt::new("trip", "Plan a trip.", &["land", "town"], async |_, _| {
        Ok(vec![])
    });
    let prompt = prompt.with_completion(async |typing, _| {
        Ok(vec![format!(
            "{} {} in {}",
            typing.argument, typing.typed, typing.others["land"]
        )])
    });
    let page = Resource::new("page://{number}", "A page.", "text/plain", async |_, _| {
        Ok(vec![])
    });
    let page = page.with_completion(async |_, _| Ok((0..150).map(|it| it.to_string()).collect()));
    let server = Server::new(Registry::new(link![wordcount]).unwrap());
    server
        .instructions("Count first.")
        .prompt(prompt)
        .resource(page)
}

#[tokio::test]
async fn a_client_gets_the_instructions() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
    let reply = Client::of(server()).request("initialize", hello).await;
    let instructions = reply["result"]["instructions"].as_str().unwrap();
    let catalog = "Servers: wordcount. Skills (load with activate_skill): text-report.";
    assert!(
        instructions.starts_with(&format!("{catalog}\n\nCount first.\n\n")),
        "{instructions}"
    );
}

#[tokio::test]
async fn prompts_and_templates_complete_with_at_most_a_hundred_values() {
    let client = Client::of(server());
    let complete = async |reference| {
        let params = json!({
            "ref": reference,
            "argument": {"name": "town", "value": "Ly"},
            "context": {"arguments": {"land": "France"}},
        });
        client.request("completion/complete", params).await["result"]["completion"].take()
    };
    let of_prompt = complete(json!({"type": "ref/prompt", "name": "trip"})).await;
    assert_eq!(of_prompt["values"], json!(["town Ly in France"]));
    let of_template = complete(json!({"type": "ref/resource", "uri": "page://{number}"})).await;
    assert_eq!(of_template["values"].as_array().unwrap().len(), 100);
    assert_eq!(of_template["total"], 150);
    assert_eq!(of_template["hasMore"], true);
}

#[tokio::test]
async fn a_subscriber_hears_of_its_own_resource_and_of_no_other() {
    let updates = ResourceUpdates::default();
    let mut service = server()
        .resource_updates(updates.clone())
        .http()
        .no_auth()
        .into_service();
    let params = json!({
        "notifications": {"resourceSubscriptions": ["page://1", "unknown://1"]},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        },
    });
    let message =
        json!({"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params});
    let request = Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "subscriptions/listen")
        .extension(ConnectInfo(SocketAddr::from(([127, 0, 0, 1], 1))))
        .body(Body::from(message.to_string()));
    let response = service.call(request.unwrap()).await.unwrap();
    let mut events = response.into_body().into_data_stream();
    let mut next =
        async || String::from_utf8(events.next().await.unwrap().unwrap().into()).unwrap();

    assert!(
        next()
            .await
            .contains(r#""resourceSubscriptions":["page://1"]"#)
    );
    updates.notify("page://2");
    updates.notify("page://1");
    assert!(next().await.contains(r#""uri":"page://1""#));
}
