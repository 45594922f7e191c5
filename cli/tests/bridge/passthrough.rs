//! What passes between a caller and a server, through a gateway or to a terminal.

use std::fs::File;

use serde_json::{Value, json};
use toolbind_testbed::passthrough::{CancelledBy, assert_everything_passes};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

/// The entry of a gateway that stands before a scripted server.
fn gateway(sandbox: &Sandbox, quirks: &str) -> Value {
    let config = sandbox.write("gateway.json", json!({"s": sandbox.script("s", quirks)}));
    json!({
        "command": env!("CARGO_BIN_EXE_toolbind"),
        "args": ["serve", "--server", "s", "--config", config],
        "env": {"HOME": sandbox.path("home"), "XDG_DATA_HOME": sandbox.path("data")},
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_through_a_gateway_to_a_handshake_server() {
    let sandbox = Sandbox::new();
    let entry = gateway(&sandbox, "");
    assert_everything_passes(&sandbox, entry, CancelledBy::Notification).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_passes_through_a_gateway_to_a_stateless_server() {
    let sandbox = Sandbox::new();
    let entry = gateway(&sandbox, "modern");
    assert_everything_passes(&sandbox, entry, CancelledBy::Notification).await;
}

#[test]
#[ignore = "needs util-linux's `script`, for a terminal"]
fn a_question_is_put_to_the_user_at_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "modern")}));
    let typed = File::open(sandbox.write("typed", "Ann\n")).unwrap();
    let mut command = sandbox.program("script");
    command
        .args(["-qec", r#""$TOOLBIND" tool call s/ask"#, "/dev/null"])
        .env("TOOLBIND", env!("CARGO_BIN_EXE_toolbind"))
        .stdin(typed);
    let ran = Ran::of(&mut command);
    assert_has(ran.ok(), &["Who?", "name (string): ", r#"{"name":"Ann"}"#]);
}
