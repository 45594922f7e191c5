//! Greetings, listings, calls and notifications, as each revision wants them.

use std::io::Write;

use serde_json::{Value, json};

use crate::peer::{HANDSHAKE, Peer, STATELESS, every_peer, text};
use crate::process::Process;

#[test]
fn a_lone_plugin_answers_a_piped_exchange_under_bare_names() {
    // Four lines. Three are indented, and the last has no line break.
    let exchange = concat!(
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","#,
        r#""params":{"protocolVersion":"2025-06-18","capabilities":{}}}
        {"jsonrpc":"2.0","method":"notifications/initialized"}
        {"jsonrpc":"2.0","id":2,"method":"tools/list"}
        {"jsonrpc":"2.0","id":3,"method":"tools/call","#,
        r#""params":{"name":"word_count","arguments":{"text":"one two three"}}}"#,
    );
    let mut server = Process::start(env!("CARGO_BIN_EXE_wordcount-only"), &[]);
    let input = server.0.stdin.as_mut().unwrap();
    input.write_all(exchange.as_bytes()).unwrap();
    server.close_input();

    let output = std::io::read_to_string(server.0.stdout.take().unwrap()).unwrap();
    let replies: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(replies.len(), 3);
    assert_eq!(replies[0]["result"]["serverInfo"]["name"], "wordcount");
    assert_eq!(replies[1]["result"]["tools"][0]["name"], "word_count");
    assert_eq!(text(&replies[2]), "words: 3\nlines: 1\nchars: 13");
    assert!(server.exits_cleanly());
}

#[test]
fn a_handshake_gets_its_revision_or_the_latest_and_may_follow_a_probe() {
    let mut peer = Peer::new(&[], HANDSHAKE);
    let bare_probe = peer.request("server/discover", json!({}));
    assert_eq!(bare_probe["error"]["code"], -32602);

    peer.revision = STATELESS;
    let probe = peer.greet();
    let revisions = probe["result"]["supportedVersions"].as_array().unwrap();
    assert_eq!(revisions.len(), 5);

    for (wanted, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("1999-01-01", HANDSHAKE),
    ] {
        peer.revision = wanted;
        let reply = peer.greet();
        assert_eq!(reply["result"]["protocolVersion"], agreed);
    }
}

#[test]
fn tools_are_listed_whole_and_a_bare_value_travels_as_an_object() {
    for mut peer in every_peer(&[]) {
        let reply = peer.request("tools/list", json!({"cursor": ""}));
        let listing = &reply["result"];
        let tools = listing["tools"].as_array().unwrap();
        let tool = |name| tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(listing.get("nextCursor"), None);
        assert_eq!(tool("lab__echo")["title"], "Echo");
        assert_eq!(tool("lab__echo")["annotations"]["readOnlyHint"], true);
        assert_eq!(tool("lab__add")["outputSchema"]["type"], "object");
        for name in ["lab__add", "mcp__lab__add", "lab/add", "add"] {
            let reply = peer.call(name, json!({"left": 1, "right": 2}));
            assert_eq!(reply["result"]["structuredContent"], json!({"result": 3}));
        }
    }
}

#[test]
fn blocks_that_a_revision_lacks_become_text() {
    for (revision, expected) in [
        ("2024-11-05", ["text", "image", "text", "resource", "text"]),
        ("2025-03-26", ["text", "image", "audio", "resource", "text"]),
        (
            STATELESS,
            ["text", "image", "audio", "resource", "resource_link"],
        ),
    ] {
        let reply = Peer::greeted(&[], revision).call("lab__blocks", json!({}));
        let blocks = &reply["result"]["content"];
        for (index, kind) in expected.into_iter().enumerate() {
            assert_eq!(blocks[index]["type"], kind, "block {index}");
        }
    }
}

fn step(done: f64) -> Value {
    json!({"progressToken": "p", "progress": done, "total": 3.0, "message": "step"})
}

#[test]
fn logs_and_progress_come_in_order_before_the_reply() {
    let log = json!({"level": "warning", "data": "heard"});
    // The reply, which comes last, has no `params`.
    let expected = [log, step(1.0), step(2.0), step(3.0), Value::Null];
    for mut peer in every_peer(&[]) {
        peer.heard.clear();
        let meta = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"});
        peer.request("tools/call", json!({"name": "lab__steps", "_meta": meta}));
        let params: Vec<_> = peer.heard.iter().map(|it| it["params"].clone()).collect();
        assert_eq!(params, expected);
    }
}

#[test]
fn a_new_tool_is_announced_and_a_second_of_that_name_is_refused() {
    for mut peer in every_peer(&[]) {
        peer.listen();
        let first = peer.call("extra__grow", json!({}));
        assert_eq!(text(&first), "0 refused");
        peer.find(|message| message["method"] == "notifications/tools/list_changed");

        let second = peer.call("extra__grow", json!({}));
        assert_eq!(text(&second), "1 refused");
        let listing = peer.request("tools/list", json!({})).to_string();
        assert_eq!(listing.matches("extra__sprout").count(), 1);
    }
}

#[test]
fn the_one_revision_with_batches_gets_them() {
    for transport in ["--stdio", "--http"] {
        let mut peer = Peer::greeted(&[transport], "2025-03-26");
        let params = json!({"name": "lab__pour", "arguments": {"bytes": 2}});
        let call = peer.compose("tools/call", params);
        let ping = peer.compose("ping", json!({}));
        peer.write(json!([ping.message, call.message]));
        let replies = peer.next();
        assert_eq!(replies[0]["result"], json!({}));
        assert_eq!(text(&replies[1]), "xx");

        // These two may not be part of a batch.
        let initialize = peer.compose("initialize", json!({"protocolVersion": "2025-03-26"}));
        let listen = Peer::new(&[], STATELESS).compose("subscriptions/listen", json!({}));
        peer.write(json!([initialize.message, listen.message]));
        let replies = peer.next();
        assert_eq!(replies[0]["error"]["code"], -32600);
        assert_eq!(replies[1]["error"]["code"], -32600);
    }
}
