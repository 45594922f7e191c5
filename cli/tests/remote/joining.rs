//! Registering with the host, and what comes of it.

use reqwest::Response;
use serde_json::json;
use toolbind::remote::{HttpHost, Trust};
use toolbind_testbed::remote::client::Client;
use toolbind_testbed::remote::gateway::{CONFIG, REGISTER, configured, run, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS, whoami};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::assert_has;

#[tokio::test]
async fn a_registration_cannot_take_another_servers_name() {
    let service = Service::start(ID);
    let sandbox = Sandbox::new();
    let config = json!({
        "mcpServers": {"listed": {"command": "false"}},
        "remotePlugins": {
            ID: service.entry("demo"),
            "second": service.entry("demo"),
            "linked": service.entry("date"),
            "outside": service.entry("listed"),
        },
    });
    sandbox.write(CONFIG, config);
    let host = serve(&sandbox).await;
    let body = json!({"name": "date", "path": "/mcp", "expose_external": true});
    for (id, status) in [
        ("second", 403),
        ("linked", 409),
        ("outside", 409),
        (ID, 200),
    ] {
        let plugin = host.client.posing_as(id, SECRET);
        let response = plugin.post(REGISTER, body.to_string()).await.unwrap();
        assert_eq!(response.status(), status, "{id}");
    }
    host.client.comes_to_list("demo__", TOOLS).await;
    assert_eq!(host.client.tools("date__").await, ["current_date"]);
    let warning = "the server name `demo` belongs to `com.example.plugin-demo`";
    host.comes_to_log(warning).await;
}

async fn listen_for_changes(client: &Client) -> Response {
    let filter = json!({"notifications": {"toolsListChanged": true}});
    client.send("subscriptions/listen", filter).await
}

/// Reads `stream` until it tells of a change after which `demo` has these tools.
async fn comes_to_hear_of(client: &Client, mut stream: Response, tools: &[&str]) {
    loop {
        let event = stream.chunk().await.unwrap().unwrap();
        let event = String::from_utf8_lossy(&event);
        let is_change = event.contains("notifications/tools/list_changed");
        if is_change && client.tools("demo__").await == tools {
            return;
        }
    }
}

#[tokio::test]
async fn clients_hear_when_a_plugin_joins_and_leaves() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;

    let stream = listen_for_changes(&host.client).await;
    let registration = service.join(&host.client).await;
    comes_to_hear_of(&host.client, stream, TOOLS).await;

    let stream = listen_for_changes(&host.client).await;
    registration.unregister().await.unwrap();
    comes_to_hear_of(&host.client, stream, &[]).await;
}

#[tokio::test]
async fn a_plugin_that_registers_again_keeps_its_tools_until_it_lists_new_ones() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    host.client.comes_to_list("demo__", TOOLS).await;

    // Its successor registers before it listens, so the host cannot have a new list yet.
    let config = service.config.clone();
    let address = service.client.base_url.replace("http://", "");
    drop(service);
    let registration = config.register(HttpHost::new(&host.client.base_url, SECRET));
    registration.outcome().await.unwrap();
    host.comes_to_log("the server `demo` cannot be reached")
        .await;
    assert_eq!(host.client.tools("demo__").await, TOOLS);

    let successor = Service::at(&address, ID, Trust::Secret(SECRET.into()));
    assert_eq!(successor.registry.add([whoami("you")]), []);
    successor.join(&host.client).await;
    let new_tools = [TOOLS, &["you"]].concat();
    host.client.comes_to_list("demo__", &new_tools).await;
}

#[tokio::test]
async fn only_the_host_names_the_user() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;

    let forged = host
        .client
        .posing_as("mattermost-ai", SECRET)
        .with("x-mattermost-userid", "root");
    assert_eq!(forged.call("demo__whoami").await, "nobody");
    let call_as = |user| run(&sandbox, &format!("tool call demo/whoami --user {user}"));
    for user in ["ann", "zoë"] {
        assert_eq!(call_as(user).ok().trim(), user);
    }
    for user in ["ann\t", "ann\r\nx:y"] {
        call_as(user).failed();
    }
}

#[tokio::test]
async fn the_plugins_prefix_gives_way_to_the_admins_name_for_it_if_there_is_one() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    let client = &host.client;
    service.join(client).await;
    client.comes_to_list("demo__", TOOLS).await;

    let shown = run(&sandbox, "tool show demo/whoami --json").json();
    assert_eq!(shown["callable_name"], "mcp__demo__whoami");
    let skill = "\
---
name: ask
description: Asks.
allowed-tools: demo/whoami
---
Call `demo/whoami`.
";
    sandbox.write("project/ask/SKILL.md", skill);
    let bound = run(&sandbox, "skill show ask --skills .");
    assert_has(bound.ok(), &["mcp__demo__whoami"]);

    sandbox.write(CONFIG, json!({"remotePlugins": {ID: service.entry("")}}));
    client
        .comes_to_list("com_example_plugin-demo__", TOOLS)
        .await;
    assert!(client.tools("demo__").await.is_empty());
}
