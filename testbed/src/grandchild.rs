//! A scripted server that is hard to end: a shell starts it, so it is the host's grandchild.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::ARGS;
use crate::stage::{eventually, with};

/// The entry of a server that ignores SIGTERM and the end of its input. Its journal is called `s`.
pub fn entry(sandbox: &Sandbox, quirks: &str) -> Value {
    let program = std::env::current_exe().unwrap();
    // Without the `true`, a shell may replace itself with the server.
    let launcher = format!("trap '' TERM; \"$0\" {}; true", ARGS.join(" "));
    let shell = json!({"command": "sh", "args": ["-c", launcher, program]});
    with(sandbox.script("s", &format!("stubborn {quirks}")), shell)
}

/// Checks that the server was started, and waits until it has ended.
#[track_caller]
pub fn assert_gone(sandbox: &Sandbox) {
    assert!(sandbox.starts("s") > 0);
    eventually("the end of the grandchild", || sandbox.running("s") == 0);
}
