//! No process outlives the program.

use serde_json::json;
use toolbind_testbed::grandchild;
use toolbind_testbed::sandbox::Sandbox;

#[test]
fn a_grandchild_ends_after_a_call_an_error_or_a_failed_start() {
    for (quirks, connect_timeout, arguments, code) in [
        ("", 60_000, "{}", 0),
        ("", 60_000, r#"{"refuse": true}"#, 1),
        ("gated", 2000, "{}", 1),
    ] {
        let sandbox = Sandbox::new();
        let mut entry = grandchild::entry(&sandbox, quirks);
        entry["connectTimeoutMs"] = connect_timeout.into();
        sandbox.configure(json!({"s": entry}));
        let ran = sandbox.run(&["tool", "call", "s/echo", arguments]);
        assert_eq!(ran.code, Some(code));
        grandchild::assert_gone(&sandbox);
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
        sandbox.configure(json!({"s": grandchild::entry(&sandbox, quirks)}));
        let mut command = sandbox.command(&["tool", "call", "s/hang"]);
        let mut program = command.spawn().unwrap();
        sandbox.await_event("s", moment);
        assert!(sandbox.signal(signal, &program.id().to_string()));
        assert!(!program.wait().unwrap().success());
        grandchild::assert_gone(&sandbox);
    }
}
