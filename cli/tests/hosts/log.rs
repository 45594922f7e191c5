//! The log of calls.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

use crate::client::{CLAUDE, Client};

const FILE: &str = "home/.local/share/toolbind/calls.jsonl";
const OLDER_FILE: &str = "home/.local/share/toolbind/calls.old.jsonl";

fn sandbox(logging: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let rules = json!({"allow": ["s/echo"], "ask": ["s/env(name:HOME)"], "deny": ["s/crash"]});
    let servers = json!({"s": sandbox.script("s", "")});
    let config = json!({"mcpServers": servers, "permissions": rules, "callLog": logging});
    sandbox.write(USER_CONFIG, config);
    sandbox
}

#[test]
fn each_call_is_shown_with_its_decision_and_without_its_arguments() {
    let sandbox = sandbox(Value::Null);
    let mut client = Client::start(&sandbox, "some\x1b[31mone", "--installed");
    client.call("s__echo", json!({"secret": "hunter2"}));
    client.call("s__look", json!({}));
    client.call("s__crash", json!({}));
    client.call("s__env", json!({"name": "HOME"}));
    client.answer = json!({"action": "decline"});
    client.call("s__env", json!({"name": "HOME"}));
    client.call("s__nothing", json!({}));
    drop(client);
    sandbox
        .run(&[
            "tool",
            "call",
            "s/env",
            r#"{"fail": true}"#,
            "--user",
            "ann",
        ])
        .failed();

    let ran = sandbox.run(&["log", "--json"]);
    let mut seen = Vec::new();
    for entry in ran.json().as_array().unwrap() {
        let fields = ["tool", "decision", "approved_by", "outcome"]
            .map(|key| entry[key].as_str().unwrap_or("-"));
        seen.push(fields.join(" "));
        assert!(entry["micros"].is_u64() && entry["time"].as_str().unwrap().starts_with("20"));
    }
    let expected = [
        "mcp__s__echo allow - ok",
        "mcp__s__look ask host ok",
        "mcp__s__crash deny - denied",
        "mcp__s__env ask user ok",
        "mcp__s__env ask - declined",
        "s__nothing - - unknown",
        "mcp__s__env ask user failed",
    ];
    assert_eq!(seen, expected);
    let table = sandbox.run(&["log"]).stdout;
    assert_has(
        &table,
        &[
            "the ask rule `s/env(name:HOME)` in",
            "ann (command line)",
            "some\\u{1b}",
        ],
    );
    assert_eq!(sandbox.run(&["log", "--last", "2"]).ok().lines().count(), 3);
    assert!(!sandbox.read(FILE).contains("hunter2"));
    assert_eq!(sandbox.path(FILE).metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_stateless_question_and_a_call_that_is_given_up_on_are_shown_too() {
    let sandbox = sandbox(Value::Null);
    Client::start(&sandbox, CLAUDE, "--installed").call("s__env", json!({"name": "HOME"}));
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "s__hang"}}),
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}),
    ];
    sandbox.run(&["lock"]).ok();
    let input = sandbox.write("input", format!("{}\n{}\n", messages[0], messages[1]));
    let mut serve = sandbox.command(&["serve", "--installed"]);
    assert!(
        serve
            .stdin(std::fs::File::open(input).unwrap())
            .status()
            .unwrap()
            .success()
    );
    let outcomes = sandbox.run(&["log", "--json"]).column("outcome");
    assert_eq!(outcomes, ["asked", "ok", "cancelled"]);
}

#[test]
fn a_question_behind_the_broker_is_not_shown_as_a_cancelled_call() {
    let sandbox = sandbox(Value::Null);
    Client::start(&sandbox, CLAUDE, "--installed --broker").through_broker("s/look");
    let outcomes = sandbox.run(&["log", "--json"]).column("outcome");
    assert_eq!(outcomes, ["asked", "ok", "ok"]);
}

#[test]
fn only_the_user_can_ask_for_arguments_or_switch_it_off() {
    let call = |sandbox: &Sandbox| {
        sandbox
            .run(&["tool", "call", "s/echo", r#"{"secret": "hunter2"}"#])
            .ok();
        sandbox.run(&["log"]).stdout
    };
    assert_has(&call(&sandbox(json!("arguments"))), &["hunter2"]);
    assert_eq!(call(&sandbox(json!("off"))), "");
    for projects_wish in ["arguments", "off"] {
        let sandbox = sandbox(Value::Null);
        sandbox.write("project/.mcp.json", json!({"callLog": projects_wish}));
        let log = call(&sandbox);
        assert!(
            log.contains("mcp__s__echo") && !log.contains("hunter2"),
            "{log}"
        );
    }
}

#[test]
fn it_stays_bounded_and_following_it_loses_nothing() {
    let sandbox = sandbox(json!("arguments"));
    let mut follow = sandbox.command(&["log", "--follow", "--json"]);
    let mut follower = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut client = Client::start(&sandbox, CLAUDE, "");
    // Each round is less than a file, and all are more than two.
    for round in 0..4 {
        let numbers = round * 600..(round + 1) * 600;
        for number in numbers.clone() {
            let text = format!("{number} {}", "x".repeat(5000));
            client.call("wordcount__word_count", json!({"text": text}));
        }
        for number in numbers {
            assert_has(
                &lines.next().unwrap().unwrap(),
                &[&format!("\\\"{number} x")],
            );
        }
    }
    follower.kill().unwrap();
    follower.wait().unwrap();
    for file in [FILE, OLDER_FILE] {
        assert!(sandbox.read(file).len() <= 4 << 20);
    }
    assert!(sandbox.run(&["log"]).ok().lines().count() < 2400);
}

#[test]
fn a_log_that_cannot_be_written_stops_no_call() {
    let sandbox = sandbox(Value::Null);
    std::fs::create_dir_all(sandbox.path(FILE)).unwrap();
    let ran = sandbox.run(&["tool", "call", "s/look"]);
    assert_eq!(ran.ok(), "look {}\n");
    assert_has(&ran.stderr, &["calls are not logged"]);
}
