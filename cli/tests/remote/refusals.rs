//! A bad registration gets its status, and disturbs no plugin that has joined.

use serde_json::{Value, json};
use toolbind::remote::HttpHost;
use toolbind_testbed::remote::client::Client;
use toolbind_testbed::remote::gateway::{
    Listening, REGISTER, REGISTRATIONS, UNREGISTER, configured, serve,
};
use toolbind_testbed::remote::service::{ID, SECRET, Service};
use toolbind_testbed::sandbox::Sandbox;

/// The secret of the plugin `other`, which is in the config but has not joined.
const OTHER_SECRET: &str = "another-secret";

/// A host that one plugin has joined, as the server `demo`.
struct Joined {
    host: Listening,
    service: Service,
    sandbox: Sandbox,
    /// The file of registrations, just after that.
    stored: String,
}

impl Joined {
    async fn start() -> Self {
        let service = Service::start(ID);
        let mut other = service.entry("other");
        other["secret"] = OTHER_SECRET.into();
        let sandbox = configured(json!({ID: service.entry("demo"), "other": other}));
        let host = serve(&sandbox).await;
        service.join(&host.client).await;
        let stored = sandbox.read(REGISTRATIONS);
        Self {
            host,
            service,
            sandbox,
            stored,
        }
    }

    async fn assert_undisturbed_and_no_secret_written(&self) {
        assert_eq!(self.sandbox.read(REGISTRATIONS), self.stored);
        assert_eq!(self.host.client.call("demo__whoami").await, "nobody");
        assert!(!self.host.log().contains(SECRET));
        assert!(!self.stored.contains(SECRET));
    }
}

fn body(name: &str, path: &str) -> String {
    json!({"name": name, "path": path}).to_string()
}

async fn assert_refused(client: &Client, route: &str, body: &str, status: u16) {
    let response = client.post(route, body.to_owned()).await.unwrap();
    assert_eq!(response.status(), status, "{route} {body:.80}");
    let reply: Value = response.json().await.unwrap();
    assert!(reply["error"]["message"].is_string());
}

#[tokio::test]
async fn a_request_needs_a_known_id_and_that_ids_secret() {
    let joined = Joined::start().await;
    let anyone = &joined.host.client;
    for route in [REGISTER, UNREGISTER] {
        for (client, status) in [
            (anyone.clone(), 401),
            (anyone.with("mattermost-plugin-id", ID), 403),
            (anyone.posing_as(ID, "wrong"), 403),
            (anyone.posing_as(ID, OTHER_SECRET), 403),
            (anyone.posing_as("unknown", SECRET), 403),
        ] {
            assert_refused(&client, route, &body("Demo", "/mcp"), status).await;
        }
    }
    joined.assert_undisturbed_and_no_secret_written().await;
}

#[tokio::test]
async fn a_malformed_oversized_or_nameless_body_is_refused() {
    let joined = Joined::start().await;
    let plugin = joined.host.client.posing_as(ID, SECRET);
    let oversized = body(&"x".repeat(65 << 10), "/mcp");
    for route in [REGISTER, UNREGISTER] {
        assert_refused(&plugin, route, "{", 400).await;
        assert_refused(&plugin, route, r#"{"name": 1}"#, 400).await;
        assert_refused(&plugin, route, &oversized, 413).await;
    }
    assert_refused(&plugin, REGISTER, &body(" ", "/mcp"), 400).await;
    joined.assert_undisturbed_and_no_secret_written().await;
}

#[tokio::test]
async fn a_path_that_could_lead_elsewhere_is_refused() {
    let joined = Joined::start().await;
    let plugin = joined.host.client.posing_as(ID, SECRET);
    // Should the check ever fail, these lead only to our own plugin.
    let url = &joined.service.client.base_url;
    let after_user_part = url.replace("http://", "@");
    let without_scheme = url.replace("http:", "");
    for path in [
        "",
        "mcp",
        "/../mcp",
        "/%2e%2e/mcp",
        "/\\mcp",
        "/mcp?a",
        "/mcp#a",
        "/${HOME}",
        url,
        &after_user_part,
        &without_scheme,
    ] {
        assert_refused(&plugin, REGISTER, &body("Demo", path), 400).await;
    }
    joined.assert_undisturbed_and_no_secret_written().await;
}

#[tokio::test]
async fn a_body_cannot_speak_for_another_plugin() {
    let joined = Joined::start().await;
    let other = joined.host.client.posing_as("other", OTHER_SECRET);
    let body = json!({"plugin_id": ID}).to_string();
    let response = other.post(UNREGISTER, body).await.unwrap();
    assert_eq!(response.status(), 200);
    assert_eq!(response.text().await.unwrap(), "");
    joined.assert_undisturbed_and_no_secret_written().await;
}

#[tokio::test]
async fn a_plugin_with_the_wrong_secret_hears_why_and_stops_trying() {
    let joined = Joined::start().await;
    let link = HttpHost::new(&joined.host.client.base_url, "wrong");
    let registration = joined.service.config.register(link);
    assert_eq!(
        registration.outcome().await.unwrap_err().message,
        "registration failed permanently: the host answered 403 \
         the host's `remotePlugins` has no usable entry with this ID and secret"
    );
    joined.assert_undisturbed_and_no_secret_written().await;
}
