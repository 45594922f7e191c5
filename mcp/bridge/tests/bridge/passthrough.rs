//! What passes between a caller and a server, on each transport and in each generation.

use std::sync::Arc;

use serde_json::json;
use toolbind_testbed::passthrough::{CancelledBy, User, assert_everything_passes, context_of};
use toolbind_testbed::sandbox::Sandbox;

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_over_stdio_after_a_handshake() {
    let sandbox = Sandbox::new();
    let entry = sandbox.script("s", "");
    assert_everything_passes(&sandbox, entry, CancelledBy::Notification).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_over_stateless_stdio() {
    let sandbox = Sandbox::new();
    let entry = sandbox.script("s", "modern");
    assert_everything_passes(&sandbox, entry, CancelledBy::Notification).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_over_http_after_a_handshake() {
    let sandbox = Sandbox::new();
    let entry = sandbox.http_script("s", "");
    assert_everything_passes(&sandbox, entry, CancelledBy::Notification).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_over_stateless_http() {
    let sandbox = Sandbox::new();
    let entry = sandbox.http_script("s", "modern");
    assert_everything_passes(&sandbox, entry, CancelledBy::HangingUp).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn progress_arrives_in_order_and_before_the_result() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "stdio": sandbox.script("stdio", ""),
        "http": sandbox.http_script("http", ""),
        "stateless": sandbox.http_script("stateless", "modern"),
    }));
    let host = sandbox.host();
    for tool in ["stdio/progress", "http/progress", "stateless/progress"].repeat(100) {
        let user = Arc::new(User::default());
        let context = context_of(user.clone());
        let result = host.registry().call_with(tool, "{}", context).await;
        assert_eq!(result.text(), "done");
        assert_eq!(user.reports(), [1.0, 2.0, 3.0], "{tool}");
    }
}
