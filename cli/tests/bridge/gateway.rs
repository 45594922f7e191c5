//! `serve --config`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, with};

const CONFIG: &str = "project/g.json";
const PLAIN: &[&str] = &["--config", "g.json"];
const BROKER: &[&str] = &["--config", "g.json", "--broker"];

struct Answer {
    reply: Value,
    stderr: String,
}

/// Runs `serve` for a handshake and one request.
fn ask(sandbox: &Sandbox, options: &[&str], method: &str, params: Value) -> Answer {
    let hello = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    let handshake = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let request = json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params});
    let input = sandbox.write("input", format!("{handshake}\n{request}\n"));
    let input = File::open(input).unwrap();
    let ran = Ran::of(sandbox.command(&["serve"]).args(options).stdin(input));
    let mut replies = ran.ok().lines().map(|line| line.parse::<Value>().unwrap());
    let reply = replies.find(|reply| reply["id"] == 2).unwrap();
    Answer {
        reply,
        stderr: ran.stderr,
    }
}

/// The tools that `serve` lists, without those of linked plugins and of their skills.
fn listed(sandbox: &Sandbox, options: &[&str]) -> Vec<String> {
    let reply = ask(sandbox, options, "tools/list", json!({})).reply;
    let mut names = Vec::new();
    for tool in reply["result"]["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        let is_linked = ["date", "word", "my"].iter().any(|it| name.starts_with(it));
        if !is_linked && !name.contains("skill") {
            names.push(name.to_owned());
        }
    }
    names
}

/// Two servers, both in the user's config and in the gateway's, which also has rules.
fn sandbox_with_rules() -> Sandbox {
    let sandbox = Sandbox::new();
    let filter = json!({"include": ["crash", "echo", "env", "look"], "pin": ["look"]});
    let servers = json!({
        "s": with(sandbox.script("s", ""), json!({"tools": filter})),
        "broken": sandbox.script("broken", "broken"),
    });
    let rules = json!({"allow": ["s/echo"], "ask": ["s/look"], "deny": ["s/crash"]});
    sandbox.write(CONFIG, json!({"mcpServers": servers, "permissions": rules}));
    sandbox.configure(servers);
    sandbox
}

#[test]
fn only_a_named_config_is_served() {
    let sandbox = sandbox_with_rules();
    assert!(listed(&sandbox, &[]).is_empty());
    assert_eq!(sandbox.starts("s"), 0);
    assert_eq!(listed(&sandbox, PLAIN), ["s__echo", "s__env", "s__look"]);
    assert_eq!(listed(&sandbox, BROKER), ["s__look", "use_capability"]);
}

#[test]
fn the_rules_decide_which_calls_reach_a_server_also_through_the_broker() {
    let sandbox = sandbox_with_rules();
    let brokered = |tool| {
        let arguments = json!({"action": "call", "capability_id": format!("mcp-tool:s/{tool}")});
        json!({"name": "use_capability", "arguments": arguments})
    };
    let calls_so_far = || sandbox.events("s", "tools/call").len();
    for (options, params, runs) in [
        (PLAIN, json!({"name": "s__env"}), true),
        (PLAIN, json!({"name": "s__look"}), false),
        (PLAIN, json!({"name": "s__crash"}), false),
        (BROKER, brokered("echo"), true),
        (BROKER, brokered("env"), false),
        (BROKER, brokered("crash"), false),
    ] {
        let before = calls_so_far();
        let reply = ask(&sandbox, options, "tools/call", params.clone()).reply;
        assert_eq!(calls_so_far() > before, runs, "{params}: {reply}");
    }
    assert!(sandbox.events("s", "crash").is_empty());
}

#[test]
fn the_broker_finds_a_servers_tools() {
    let sandbox = sandbox_with_rules();
    let search = json!({"action": "search", "query": "echo"});
    let params = json!({"name": "use_capability", "arguments": search});
    let reply = ask(&sandbox, BROKER, "tools/call", params).reply;
    let best = &reply["result"]["structuredContent"]["results"][0];
    assert_eq!(best["capability_id"], "mcp-tool:s/echo");
}

#[test]
fn a_locked_gateway_starts_nothing_to_list_and_logs_what_it_holds_back() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, json!({"s": sandbox.script("s", "")}));
    sandbox.run(&["lock", "--config", "g.json"]).ok();
    assert_eq!(listed(&sandbox, PLAIN).len(), 9);
    assert_eq!(sandbox.starts("s"), 1);

    let extra = json!({"name": "extra", "inputSchema": {"type": "object"}});
    sandbox.write("s.tools", json!([extra]));
    let answer = ask(&sandbox, PLAIN, "tools/call", json!({"name": "s__echo"}));
    assert_eq!(answer.reply["result"]["content"][0]["text"], "echo {}");
    assert_has(&answer.stderr, &["`s/extra` is new"]);
}

#[test]
fn a_gateway_serves_over_http_and_takes_its_servers_along_when_it_ends() {
    let sandbox = Sandbox::new();
    let config = json!({
        "mcpServers": {"s": sandbox.script("s", "stubborn")},
        "permissions": {"allow": ["s/echo"]},
    });
    sandbox.write(CONFIG, config);
    let mut gateway = sandbox
        .command(&["serve", "--config", "g.json", "--http", "0"])
        .env("TOOLBIND_TOKEN", "sesame")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let stderr = BufReader::new(gateway.stderr.take().unwrap());
    let mut log = stderr.lines().map_while(Result::ok);
    let url = log.find_map(|line| line.strip_prefix("listening on ").map(String::from));

    sandbox.configure(json!({"g": {"url": url, "headers": {"Authorization": "Bearer sesame"}}}));
    let allowed = sandbox.run(&["tool", "call", "g/s__echo"]);
    let not_allowed = sandbox.run(&["tool", "call", "g/s__env"]);
    // The gateway ends before any assertion, so that a failure leaves no process behind.
    sandbox.signal("TERM", &gateway.id().to_string());
    assert!(gateway.wait().unwrap().success());
    assert_eq!(allowed.ok(), "echo {}\n");
    assert_eq!(not_allowed.code, Some(1));
    assert_eq!(sandbox.running("s"), 0);
}

#[test]
fn a_config_that_starts_its_own_gateway_is_refused() {
    let sandbox = Sandbox::new();
    let program = env!("CARGO_BIN_EXE_toolbind");
    let entry = json!({"command": program, "args": ["serve", "--config=./a.json"]});
    sandbox.write("project/a.json", json!({"me": entry}));
    let ran = sandbox.run(&["serve", "--config", "a.json"]);
    assert_has(ran.failed(), &["leads back to itself", "`me`"]);
}

#[test]
fn a_config_that_names_its_own_gateways_address_is_refused() {
    let sandbox = Sandbox::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let entry = json!({"url": format!("http://localhost:{port}/mcp")});
    sandbox.write("project/a.json", json!({"me": entry}));
    let ran = sandbox.run(&["serve", "--config", "a.json", "--http", &port]);
    assert_has(ran.failed(), &["leads back"]);
}

#[test]
fn a_loop_that_a_shell_hides_is_refused_by_the_second_gateway() {
    let sandbox = Sandbox::new();
    let program = env!("CARGO_BIN_EXE_toolbind");
    let entry = json!({"command": "sh", "args": ["-c", "\"$0\" serve --config a.json", program]});
    sandbox.write("project/a.json", json!({"me": entry}));
    let answer = ask(&sandbox, &["--config", "a.json"], "tools/list", json!({}));
    assert_has(&answer.stderr, &["leads back"]);
}
