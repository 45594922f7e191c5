//! After `shutdown`, no process is left and no call runs.

use std::sync::Arc;

use serde_json::json;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::call;

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_is_still_starting_ends_and_the_call_that_waits_for_it_fails() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "gated")}));
    let host = Arc::new(sandbox.host());
    let caller = host.clone();
    let waiting = tokio::spawn(async move { call(&caller, "s/echo", json!({})).await });
    sandbox.await_event("s", "start");

    host.bridge().shutdown().await;
    assert_eq!(sandbox.running("s"), 0);
    sandbox.write("s.go", "");
    assert!(waiting.await.unwrap().is_error);
    assert_eq!(sandbox.events("s", "tools/call").len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_server_with_a_call_in_flight_ends_too() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = Arc::new(sandbox.host());
    let caller = host.clone();
    let hanging = tokio::spawn(async move { call(&caller, "s/hang", json!({})).await });
    sandbox.await_event("s", "holding hang");
    host.reload().await.unwrap();
    assert_eq!(sandbox.running("s"), 2);

    host.bridge().shutdown().await;
    assert_eq!(sandbox.running("s"), 0);
    assert!(hanging.await.unwrap().is_error);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_call_starts_nothing() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    host.bridge().shutdown().await;
    let result = call(&host, "s/echo", json!({})).await;
    assert_eq!(result.text(), "the server `s` was shut down");
    assert_eq!(sandbox.starts("s"), 0);
}
