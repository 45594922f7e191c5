//! No process outlives the program.

use serde_json::{Value, json};

use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::scripted::ARGS;
use toolbind_testbed::stage::{call, eventually, with};

/// A server behind a launcher. It ignores the end of its input, and SIGTERM.
fn stubborn(sandbox: &Sandbox, quirks: &str) -> Value {
    let program = std::env::current_exe().unwrap();
    let launcher = format!("trap '' TERM; \"$0\" {}; true", ARGS.join(" "));
    let entry = sandbox.script("s", &format!("stubborn {quirks}"));
    with(
        entry,
        json!({"command": "sh", "args": ["-c", launcher, program]}),
    )
}

#[track_caller]
fn assert_gone(sandbox: &Sandbox) {
    assert!(sandbox.starts("s") > 0);
    eventually("the end of the grandchild", || sandbox.running("s") == 0);
}

#[test]
fn a_grandchild_ends_after_a_call_an_error_or_a_failed_start() {
    for (quirks, arguments, code) in [
        ("", "{}", 0),
        ("", r#"{"refuse": true}"#, 1),
        ("gated", "{}", 1),
    ] {
        let sandbox = Sandbox::new();
        let limit = if quirks == "gated" { 2000 } else { 60_000 };
        sandbox.configure(
            json!({"s": with(stubborn(&sandbox, quirks), json!({"connectTimeoutMs": limit}))}),
        );
        assert_eq!(
            sandbox.run(&["tool", "call", "s/echo", arguments]).code,
            Some(code)
        );
        assert_gone(&sandbox);
    }
}

#[test]
fn a_grandchild_ends_when_the_program_is_interrupted_or_killed() {
    for (signal, quirks, moment) in [
        ("INT", "", "holding hang"),
        ("KILL", "", "holding hang"),
        ("TERM", "gated", "start"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"s": stubborn(&sandbox, quirks)}));
        let mut program = sandbox
            .command(&["tool", "call", "s/hang"])
            .spawn()
            .unwrap();
        sandbox.await_event("s", moment);
        assert!(sandbox.signal(signal, &program.id().to_string()));
        assert!(!program.wait().unwrap().success());
        assert_gone(&sandbox);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grandchild_ends_when_its_host_is_dropped_or_its_server_removed() {
    for is_dropped in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"s": stubborn(&sandbox, "")}));
        let host = sandbox.host();
        assert!(!call(&host, "s/echo", json!({})).await.is_error);
        let _still_held = (!is_dropped).then(|| {
            let catalog = host.registry().catalog();
            host.bridge().remove("s");
            (catalog, host)
        });
        assert_gone(&sandbox);
    }
}
