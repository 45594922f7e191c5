//! The admin's settings.

use serde_json::json;
use toolbind::remote::Trust;
use toolbind_testbed::remote::client::Client;
use toolbind_testbed::remote::gateway::{CONFIG, configured, run, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS, whoami};

async fn assert_unknown(client: &Client, tool: &str) {
    let answer = client.call(tool).await;
    assert!(answer.contains("unknown tool"), "{tool}: {answer}");
}

#[tokio::test]
async fn settings_and_registrations_outlive_both_sides() {
    let service = Service::start(ID);
    let url = service.client.base_url.clone();
    let sandbox = configured(json!({ID: {"url": url, "secret": SECRET, "server": "demo"}}));
    let host = serve(&sandbox).await;
    let client = &host.client;
    // A plugin starts disabled.
    service.join(client).await;
    assert_unknown(client, "demo__whoami").await;

    // The admin enables it, lets one tool run unasked, and hides another.
    run(&sandbox, &format!("plugin enable {ID}")).ok();
    client.comes_to_list("demo__", TOOLS).await;
    assert_eq!(client.call("demo__whoami").await, "ASKS");
    let run_unasked = "plugin tool demo whoami --policy auto_run_everywhere";
    run(&sandbox, run_unasked).ok();
    run(&sandbox, "plugin tool demo hang --enabled false").ok();
    client.comes_to_list("demo__", &["confirm", "whoami"]).await;
    for name in ["demo__hang", "demo/hang", "com_example_plugin-demo__hang"] {
        assert_unknown(client, name).await;
    }

    // The host restarts.
    drop(host);
    let host = serve(&sandbox).await;
    let client = &host.client;
    assert_eq!(client.tools("demo__").await, ["confirm", "whoami"]);
    assert_eq!(client.call("demo__whoami").await, "nobody");

    // The plugin leaves, and comes back with one more tool.
    let registration = service.join(client).await;
    registration.unregister().await.unwrap();
    drop(service);
    let address = url.trim_start_matches("http://");
    let service = Service::at(address, ID, Trust::Secret(SECRET.into()));
    assert_eq!(service.registry.add([whoami("new")]), []);
    service.join(client).await;
    let listed = ["confirm", "new", "whoami"];
    client.comes_to_list("demo__", &listed).await;
    assert_eq!(client.call("demo__whoami").await, "nobody");
    assert_eq!(client.call("demo__new").await, "ASKS");

    run(&sandbox, "plugin disable demo").ok();
    client.comes_to_list("demo__", &[]).await;
}

#[tokio::test]
async fn outside_clients_get_only_plugins_that_ask_for_that() {
    let mut service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    host.client.comes_to_list("demo__", TOOLS).await;

    service.config = service.config.clone().expose_external(false);
    service.join(&host.client).await;
    assert!(host.client.tools("demo__").await.is_empty());
    assert_unknown(&host.client, "demo__whoami").await;
    assert_eq!(run(&sandbox, "tool call demo/whoami").ok().trim(), "nobody");
}

#[tokio::test]
async fn a_bad_entry_is_reported_and_costs_only_itself() {
    let service = Service::start(ID);
    let entry_with = |name: &str, key: &str, value| {
        let mut entry = service.entry(name);
        entry[key] = value;
        entry
    };
    let wrong_url = format!("{}/nowhere", service.client.base_url);
    let sandbox = configured(json!({
        ID: service.entry("demo"),
        "a__b": service.entry("ab"),
        "policy": entry_with("policy", "tools", json!({"whoami": {"policy": "sometimes"}})),
        "typo": entry_with("typo", "enabeld", json!(true)),
        "unset": entry_with("unset", "secret", json!("${TOOLBIND_TEST_UNSET}")),
        "empty": entry_with("empty", "secret", json!("")),
        "astray": entry_with("astray", "url", json!(wrong_url)),
    }));
    let host = serve(&sandbox).await;
    Service::start("astray").join(&host.client).await;
    service.join(&host.client).await;
    for cause in [
        "`__`",
        "`sometimes`",
        "`enabeld`",
        "TOOLBIND_TEST_UNSET",
        "is empty",
        "`astray` failed",
    ] {
        host.comes_to_log(cause).await;
    }
    host.client.comes_to_list("demo__", TOOLS).await;

    sandbox.write(CONFIG, "{ half an edit");
    host.comes_to_log("cannot parse").await;
    assert_eq!(host.client.call("demo__whoami").await, "nobody");
}
