//! `<config>.registrations`.

use serde_json::{Value, json};
use toolbind_testbed::remote::gateway::{REGISTRATIONS, configured, run, serve};
use toolbind_testbed::remote::service::{ID, Service, TOOLS};

use crate::project::{stored, stored_json};

#[tokio::test]
async fn registered_plugins_are_served_as_they_asked_and_outlive_a_new_registration() {
    let [open, private, new] = ["com.example.open", "com.example.private", ID].map(Service::start);
    let sandbox = configured(json!({
        "com.example.open": open.entry("open"),
        "com.example.private": private.entry("private"),
        ID: new.entry("new"),
    }));
    sandbox.write(REGISTRATIONS, stored("host.json.registrations"));
    let host = serve(&sandbox).await;
    new.join(&host.client).await;

    host.client.comes_to_list("open__", TOOLS).await;
    assert_eq!(host.client.tools("private__").await, [""; 0]);
    assert_eq!(
        run(&sandbox, "tool call private/whoami --user ann").ok(),
        "ann\n"
    );
    let rewritten: Value = sandbox.read(REGISTRATIONS).parse().unwrap();
    for (id, before) in stored_json("host.json.registrations")["plugins"]
        .as_object()
        .unwrap()
    {
        assert_eq!(rewritten["plugins"][id], *before);
    }
}
