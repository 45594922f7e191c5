//! A server that is slow or broken hides no other, and both user and model hear of it.

use serde_json::json;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, eventually};

use crate::client::{CLAUDE, CODEX, Client, GEMINI, bound_name, write_skill};

/// `fast` is locked, so its tools are known however busy the machine is.
fn with_slow_server() -> Sandbox {
    let sandbox = Sandbox::new();
    let fast = sandbox.script("fast", "");
    sandbox.configure(json!({"fast": fast}));
    sandbox.run(&["lock"]).ok();
    sandbox.configure(json!({"fast": fast, "slow": sandbox.script("slow", "gated")}));
    write_skill(
        &sandbox,
        "project/.agents/skills",
        "peek",
        "Use `mcp__slow__look`.",
    );
    sandbox
}

#[test]
fn a_slow_servers_tools_come_later_to_a_host_that_lists_again() {
    let sandbox = with_slow_server();
    let mut client = Client::start(&sandbox, CLAUDE, "--installed");
    assert_has(&client.instructions, &["Servers: fast, slow (starting)."]);
    assert!(client.tools().contains(&"fast__look".into()));
    sandbox.write("slow.go", "");
    assert_eq!(
        bound_name(&client.activate("peek"), "slow/look"),
        "mcp__toolbind__slow__look"
    );
    eventually("its tools", || {
        client.tools().contains(&"slow__look".into())
    });
}

#[test]
fn a_host_that_lists_once_reaches_them_through_the_broker() {
    let sandbox = with_slow_server();
    let mut client = Client::start(&sandbox, CODEX, "--installed");
    let first_line = client.instructions.lines().next().unwrap();
    assert_has(first_line, &["try use_capability"]);
    let tools = client.tools();
    assert!(tools.contains(&"fast__look".into()) && tools.contains(&"use_capability".into()));
    sandbox.write("slow.go", "");
    assert_eq!(
        bound_name(&client.activate("peek"), "slow/look"),
        "mcp__toolbind__use_capability"
    );
    assert_eq!(client.through_broker("slow/look"), "look {}");
}

#[test]
fn a_broken_server_is_named_to_the_model_the_user_and_a_script() {
    let sandbox = Sandbox::new();
    let servers =
        json!({"fine": sandbox.script("fine", ""), "bad": sandbox.script("bad", "broken")});
    sandbox.configure(servers);
    let mut client = Client::start(&sandbox, GEMINI, "--installed");
    assert_has(
        &client.instructions,
        &["Servers: bad (down), fine. Tell the user what is down."],
    );
    assert!(client.tools().contains(&"fine__look".into()));
    assert_eq!(client.logs[0]["level"], "error");
    assert_has(client.logs[0]["data"].as_str().unwrap(), &["`bad` is down"]);

    sandbox.run(&["plugin", "list"]).ok();
    let ran = sandbox.run(&["plugin", "list", "--connect"]);
    ran.failed();
    assert_has(&ran.stdout, &["failed", "connected"]);
    sandbox.run(&["plugin", "disable", "bad"]).ok();
    sandbox.run(&["plugin", "list", "--connect"]).ok();
}
