//! `serve --config`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, with};

/// Sends one request to `serve` after a handshake, and gives the reply and stderr.
fn ask(sandbox: &Sandbox, options: &[&str], method: &str, params: Value) -> (Value, String) {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let lines = [(1, "initialize", hello), (2, method, params)].map(|(id, method, params)| {
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
    });
    let input = std::fs::File::open(sandbox.write("input", lines.concat())).unwrap();
    let ran = Ran::of(sandbox.command(&["serve"]).args(options).stdin(input));
    let mut replies = ran
        .ok()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    (
        replies.find(|reply| reply["id"] == 2).unwrap(),
        ran.stderr.clone(),
    )
}

fn listed(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let (reply, _) = ask(sandbox, options, "tools/list", json!({}));
    let names = reply["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap());
    names
        .filter(|name| {
            !name.starts_with("date") && !name.starts_with("word") && !name.starts_with("my")
        })
        .map(Into::into)
        .collect()
}

#[test]
fn only_a_named_config_is_served_behind_its_rules_and_the_broker() {
    let sandbox = Sandbox::new();
    let tools = json!({"tools": {"include": ["crash", "echo", "env", "look"], "pin": ["look"]}});
    let servers = json!({"s": with(sandbox.script("s", ""), tools), "broken": sandbox.script("broken", "broken")});
    let permissions = json!({"allow": ["s/echo"], "ask": ["s/look"], "deny": ["s/crash"]});
    sandbox.configure(servers.clone());
    assert_eq!((listed(&sandbox, &[]).len(), sandbox.starts("s")), (0, 0));

    sandbox.write(
        "project/g.json",
        json!({"mcpServers": servers, "permissions": permissions}),
    );
    let (plain, broker) = (
        &["--config", "g.json"][..],
        &["--config", "g.json", "--broker"][..],
    );
    assert_eq!(listed(&sandbox, plain), ["s__echo", "s__env", "s__look"]);
    assert_eq!(listed(&sandbox, broker), ["s__look", "use_capability"]);
    let brokered = |tool| json!({"name": "use_capability", "arguments": {"action": "call", "capability_id": format!("mcp-tool:s/{tool}")}});
    for (options, params, runs) in [
        (plain, json!({"name": "s__env"}), true),
        (plain, json!({"name": "s__look"}), false),
        (plain, json!({"name": "s__crash"}), false),
        (broker, brokered("echo"), true),
        (broker, brokered("env"), false),
        (broker, brokered("crash"), false),
    ] {
        let before = sandbox.events("s", "tools/call").len();
        let (reply, _) = ask(&sandbox, options, "tools/call", params.clone());
        assert_eq!(
            sandbox.events("s", "tools/call").len() > before,
            runs,
            "{params}: {reply}"
        );
    }
    assert!(sandbox.events("s", "crash").is_empty());
    let search =
        json!({"name": "use_capability", "arguments": {"action": "search", "query": "echo"}});
    let (reply, _) = ask(&sandbox, broker, "tools/call", search);
    assert_eq!(
        reply["result"]["structuredContent"]["results"][0]["capability_id"],
        "mcp-tool:s/echo"
    );
}

#[test]
fn a_locked_gateway_starts_nothing_to_list_and_logs_what_it_holds_back() {
    let sandbox = Sandbox::new();
    sandbox.write("project/g.json", json!({"s": sandbox.script("s", "")}));
    sandbox.run(&["lock", "--config", "g.json"]).ok();
    assert_eq!(
        (
            listed(&sandbox, &["--config", "g.json"]).len(),
            sandbox.starts("s")
        ),
        (9, 1)
    );
    sandbox.write(
        "s.tools",
        json!([{"name": "extra", "inputSchema": {"type": "object"}}]),
    );
    let (reply, log) = ask(
        &sandbox,
        &["--config", "g.json"],
        "tools/call",
        json!({"name": "s__echo"}),
    );
    assert_eq!(reply["result"]["content"][0]["text"], "echo {}");
    assert_has(&log, &["`s/extra` is new"]);
}

#[test]
fn a_gateway_serves_over_http_and_takes_its_servers_along_when_it_ends() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", "stubborn")});
    sandbox.write(
        "project/g.json",
        json!({"mcpServers": servers, "permissions": {"allow": ["s/echo"]}}),
    );
    let mut command = sandbox.command(&["serve", "--config", "g.json", "--http", "0"]);
    let mut gateway = command
        .env("TOOLBIND_TOKEN", "sesame")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(gateway.stderr.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let url = log.find_map(|line| line.strip_prefix("listening on ").map(String::from));
    sandbox.configure(json!({"g": {"url": url, "headers": {"Authorization": "Bearer sesame"}}}));
    let [allowed, asked] =
        ["g/s__echo", "g/s__env"].map(|tool| sandbox.run(&["tool", "call", tool]));
    sandbox.signal("TERM", &gateway.id().to_string());
    assert!(gateway.wait().unwrap().success());
    assert_eq!(
        (allowed.ok(), asked.code, sandbox.running("s")),
        ("echo {}\n", Some(1), 0)
    );
}

#[test]
fn a_config_that_leads_back_to_itself_is_refused() {
    let sandbox = Sandbox::new();
    let program = env!("CARGO_BIN_EXE_toolbind");
    sandbox.write(
        "project/a.json",
        json!({"me": {"command": program, "args": ["serve", "--config=./a.json"]}}),
    );
    assert_has(
        sandbox.run(&["serve", "--config", "a.json"]).failed(),
        &["leads back to itself", "`me`"],
    );

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    sandbox.write(
        "project/a.json",
        json!({"me": {"url": format!("http://localhost:{port}/mcp")}}),
    );
    assert_has(
        sandbox
            .run(&["serve", "--config", "a.json", "--http", &port])
            .failed(),
        &["leads back"],
    );

    // Only the gateway below can see a loop that a shell hides.
    sandbox.write(
        "project/a.json",
        json!({"me": {"command": "sh", "args": ["-c", "\"$0\" serve --config a.json", program]}}),
    );
    assert_has(
        &ask(&sandbox, &["--config", "a.json"], "tools/list", json!({})).1,
        &["leads back"],
    );
}
