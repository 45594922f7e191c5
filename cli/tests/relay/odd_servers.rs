//! Servers that bend the protocol are understood, or fail one call at once.

use std::time::{Duration, Instant};

use serde_json::json;
use toolbind_testbed::raw::{Client, Puppet, Transport, each_case, soon};
use toolbind_testbed::stage::assert_has;

/// Half of a surrogate pair, each half, and a Latin-1 byte.
const BROKEN_CHARACTERS: [&[u8]; 3] = [br"\ud83d", br"\ude00", b"\xe9"];

fn result_around(before: &str, middle: &[u8], after: &str) -> Vec<u8> {
    let start = format!(r#"{{"jsonrpc":"2.0","id":$ID,"result":{before}"#);
    [start.as_bytes(), middle, after.as_bytes(), b"}"].concat()
}

#[test]
fn a_broken_character_in_a_result_becomes_the_replacement_character() {
    each_case(Transport::ALL, |transport| {
        let puppet = Puppet::new();
        let client = Client::of(puppet.entry(transport));
        for broken in BROKEN_CHARACTERS {
            let before = r#"{"content":[{"type":"text","text":"\ud83d\ude00 \\ud83d cut "#;
            let reply = result_around(before, broken, r#""}]}"#);
            puppet.on("tools/call", move |request| request.reply_like(&reply));
            let said = client.call("s__look_up", "{}").said();
            assert_eq!(said, "\u{1f600} \\ud83d cut \u{fffd}");
        }
    });
}

#[test]
fn a_broken_character_in_a_description_costs_no_tool() {
    each_case(BROKEN_CHARACTERS, |broken| {
        let puppet = Puppet::new();
        let before = r#"{"tools":[{"name":"a","inputSchema":{"type":"object"},"description":"cut "#;
        let after = r#""},{"name":"b","inputSchema":{"type":"object"}}]}"#;
        let reply = result_around(before, broken, after);
        puppet.on("tools/list", move |request| request.reply_like(&reply));
        let client = Client::of(puppet.entry(Transport::Stdio));
        assert_eq!(client.tools("s__"), ["s__a", "s__b"]);
        let tools = client.request("tools/list", "{}").at("/result/tools");
        assert_has(&tools.to_string(), &["cut \u{fffd}"]);
    });
}

#[test]
fn a_malformed_error_fails_its_call_at_once_in_the_servers_words() {
    let replies = [
        r#"{"jsonrpc":"2.0","id":$ID,"error":"disk full"}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"error":{"message":"disk full"}}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":"ENOSPC","message":"disk full"}}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":null,"data":"disk full"}}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"result":null,"error":{"code":1,"message":"disk full"}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"disk full"}}"#,
    ];
    each_case(Transport::ALL, |transport| {
        let puppet = Puppet::new();
        let client = Client::of(puppet.entry(transport));
        for reply in replies {
            puppet.on("tools/call", |request| request.reply_like(reply.as_bytes()));
            assert_has(client.call("s__look_up", "{}").failure(), &["disk full"]);
        }
        puppet.on("tools/call", |request| request.say("ok"));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
    });
}

#[test]
fn an_unreadable_reply_ends_its_call_and_no_later_one() {
    let replies = [
        r#"Loading...{"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}"#,
        r#"{"jsonrpc":"2.0","id":$ID,"result":null}"#,
        r#"{"jsonrpc":"2.0","id":$ID}"#,
    ];
    each_case(replies, |reply| {
        let puppet = Puppet::new();
        puppet.on("tools/call", |request| request.reply_like(reply.as_bytes()));
        let client = Client::of(puppet.entry(Transport::Stdio));
        client.call("s__look_up", "{}");
        puppet.on("tools/call", |request| request.say("ok"));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        assert_eq!(puppet.got("tools/call").len(), 2);
    });
}

#[test]
fn a_number_that_json_lacks_becomes_null() {
    each_case(Transport::ALL, |transport| {
        let puppet = Puppet::new();
        let result = r#"{"content":[],"structuredContent":{"mean":NaN,"note":"NaN"}}"#;
        puppet.answers("tools/call", result);
        let reply = Client::of(puppet.entry(transport)).call("s__look_up", "{}");
        let expected = json!({"mean": null, "note": "NaN"});
        let got = reply.at("/result/structuredContent");
        assert_eq!(got, expected, "{}", reply.text);
    });
}

#[test]
fn a_greeting_is_not_judged_by_what_we_do_not_use() {
    let greetings = [
        r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}"#,
        r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":1}}"#,
        r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"instructions":null}"#,
    ];
    let mut puppets = Vec::new();
    for greeting in greetings {
        let puppet = Puppet::new();
        puppet.answers("initialize", greeting);
        puppets.push((greeting.to_owned(), puppet));
    }
    for members in [
        json!({"capabilities": {"tools": [], "logging": [], "experimental": []}}),
        json!({"capabilities": {"tools": {}, "prompts": {}, "resources": {}}}),
        json!({"protocolVersion": "2024-10-07"}),
    ] {
        let puppet = Puppet::new();
        puppet.greets(members.clone());
        puppets.push((members.to_string(), puppet));
    }
    each_case(puppets, |(_, puppet)| {
        let client = Client::of(puppet.entry(Transport::Stdio));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
    });
}

#[test]
fn a_result_without_content_shows_its_payload() {
    let puppet = Puppet::new();
    puppet.answers("tools/call", r#"{"toolResult":{"answer":"forty-two"}}"#);
    let client = Client::of(puppet.entry(Transport::Stdio));
    assert_has(&client.call("s__look_up", "{}").said(), &["forty-two"]);
    assert_has(
        client.gateway.run("tool call s/look_up").ok(),
        &["forty-two"],
    );
}

#[test]
fn a_server_that_is_silent_until_its_handshake_gets_one_soon() {
    each_case([Transport::Stdio, Transport::Http], |transport| {
        let puppet = Puppet::new();
        let same = puppet.clone();
        puppet.intercepts(move |_| same.got("initialize").is_empty());
        let entry = puppet.entry(transport);
        let start = Instant::now();
        let client = Client::of(entry);
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        assert!(start.elapsed() < Duration::from_secs(9));
    });
}

#[test]
fn a_tool_that_needs_tasks_is_not_offered_and_the_operator_hears_why() {
    let puppet = Puppet::new();
    let tasks = json!({"requests": {"tools": {"call": {}}}});
    puppet.greets(json!({"capabilities": {"tools": {}, "tasks": tasks}}));
    let tool = |name: &str, support: &str| {
        let execution = json!({"taskSupport": support});
        json!({"name": name, "inputSchema": {"type": "object"}, "execution": execution})
    };
    puppet.lists(json!([
        tool("research", "required"),
        tool("either", "optional")
    ]));
    let client = Client::of(puppet.entry(Transport::Stdio));
    assert_eq!(client.tools("s__"), ["s__either"]);
    soon("the reason is logged", || {
        let log = client.gateway.log();
        log.contains("research") && log.contains("task")
    });
}
