//! `<config>.registrations`.

use serde_json::{Value, json};
use toolbind_testbed::remote::gateway::{REGISTRATIONS, configured, run, serve};
use toolbind_testbed::remote::service::{ID, Service, TOOLS};

use crate::project::{stored, stored_json};

#[tokio::test]
async fn registered_plugins_are_served_as_they_asked_and_outlive_a_new_registration() {
    let open = Service::start("com.example.open");
    let private = Service::start("com.example.private");
    let new = Service::start(ID);
    let sandbox = configured(json!({
        "com.example.open": open.entry("open"),
        "com.example.private": private.entry("private"),
        ID: new.entry("new"),
    }));
    sandbox.write(REGISTRATIONS, stored("host.json.registrations"));
    let host = serve(&sandbox).await;
    new.join(&host.client).await;

    host.client.comes_to_list("open__", TOOLS).await;
    assert!(host.client.tools("private__").await.is_empty());
    let called = run(&sandbox, "tool call private/whoami --user ann");
    assert_eq!(called.ok(), "ann\n");

    let released = stored_json("host.json.registrations");
    let rewritten: Value = sandbox.read(REGISTRATIONS).parse().unwrap();
    for (id, record) in released["plugins"].as_object().unwrap() {
        assert_eq!(rewritten["plugins"][id], *record);
    }
}
