//! The plugin's endpoint.

use serde_json::json;
use tokio::task::JoinSet;
use toolbind::remote::{PluginConfig, PluginError, Trust};
use toolbind_testbed::remote::service::{ID, SECRET, Service, whoami};

const WHOAMI: &str = "com_example_plugin-demo__whoami";
/// A tool whose own name already has the plugin's prefix.
const PREFIXED: &str = "com_example_plugin-demo__old";

#[test]
fn an_id_that_cannot_work_is_refused_at_once() {
    for (id, cause) in [
        ("a__b", "`__`"),
        ("", "ASCII"),
        ("a b", "ASCII"),
        ("é", "ASCII"),
    ] {
        let error = PluginConfig::new(id, "A", "/mcp").unwrap_err();
        assert!(error.to_string().contains(cause), "{id}");
    }
}

#[tokio::test]
async fn tools_are_prefixed_once() {
    let service = Service::start(ID);
    assert_eq!(service.registry.add([whoami(PREFIXED)]), []);
    let host = service.client.posing_as("mattermost-ai", SECRET);
    let listed = host.tools("com_example_plugin-demo__").await;
    assert_eq!(listed, ["confirm", "hang", "old", "whoami"]);
    assert_eq!(host.call(PREFIXED).await, "nobody");
}

#[tokio::test]
async fn two_tools_whose_names_differ_only_by_the_prefix_are_refused() {
    let service = Service::start(ID);
    assert_eq!(service.registry.add([whoami(PREFIXED)]), []);
    assert_eq!(service.registry.add([whoami("old")]), []);
    let registry = service.registry.clone();
    let trust = Trust::BareHeadersBehindGateway;
    let endpoint = service.config.endpoint(registry, trust);
    assert!(matches!(endpoint, Err(PluginError::NameClash { .. })));
}

#[tokio::test]
async fn answers_are_json_without_a_session() {
    let service = Service::start(ID);
    let host = service.client.posing_as("mattermost-ai", SECRET);
    let client = json!({"name": "go", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for (method, params, expected) in [
        ("initialize", hello, r#""version":"0.0.1""#),
        ("tools/call", json!({"name": WHOAMI}), "nobody"),
    ] {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let response = host.post("/mcp", request.to_string()).await.unwrap();
        assert_eq!(response.headers()["content-type"], "application/json");
        assert!(!response.headers().contains_key("mcp-session-id"));
        assert!(response.text().await.unwrap().contains(expected));
    }
}

#[tokio::test]
async fn identity_headers_count_only_with_the_secret_or_behind_a_gateway() {
    let secret = |text: &str| Trust::Secret(text.into());
    for (trust, sender, given, status) in [
        (secret(SECRET), "mattermost-ai", SECRET, 200),
        (secret("from a file\n"), "mattermost-ai", "from a file", 200),
        (secret(SECRET), "mattermost-ai", "", 403),
        (secret(SECRET), "mattermost-ai", "wrong", 403),
        (secret(SECRET), "another-plugin", SECRET, 403),
        (secret(""), "mattermost-ai", "", 403),
        (Trust::BareHeadersBehindGateway, "mattermost-ai", "", 200),
        (Trust::BareHeadersBehindGateway, "", "", 403),
    ] {
        let service = Service::at("127.0.0.1:0", ID, trust);
        let client = service
            .client
            .posing_as(sender, given)
            .with("x-mattermost-userid", "ann");
        let response = client.send("tools/call", json!({"name": WHOAMI})).await;
        assert_eq!(response.status(), status, "{sender} {given}");
        let names_the_user = response.text().await.unwrap().contains(r#""ann""#);
        assert_eq!(names_the_user, status == 200);
    }
}

#[tokio::test]
async fn concurrent_calls_never_see_each_others_user() {
    let service = Service::start(ID);
    let host = service.client.posing_as("mattermost-ai", SECRET);
    let mut calls = JoinSet::new();
    for number in 0..200 {
        let user = format!("user-{number}");
        let client = host.with("x-mattermost-userid", &user);
        calls.spawn(async move { assert_eq!(client.call(WHOAMI).await, user) });
    }
    calls.join_all().await;
}
