use std::io::Write;

use serde_json::{Value, json};

use crate::peer::{HANDSHAKE, Peer, STATELESS, every, text};
use crate::process::Process;

#[test]
fn a_lone_plugin_answers_a_piped_exchange_under_bare_names() {
    let mut server = Process::start(env!("CARGO_BIN_EXE_wordcount-only"), &[]);
    let exchange = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{}}}
        {"jsonrpc":"2.0","method":"notifications/initialized"}
        {"jsonrpc":"2.0","id":2,"method":"tools/list"}
        {"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"word_count","arguments":{"text":"one two three"}}}"#;
    server
        .0
        .stdin
        .take()
        .unwrap()
        .write_all(exchange.as_bytes())
        .unwrap();
    let output = std::io::read_to_string(server.0.stdout.take().unwrap()).unwrap();
    let replies: Vec<Value> = output
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(replies[0]["result"]["serverInfo"]["name"], "wordcount");
    assert_eq!(replies[1]["result"]["tools"][0]["name"], "word_count");
    assert_eq!(text(&replies[2]), "words: 3\nlines: 1\nchars: 13");
    assert!(replies.len() == 3 && server.exits_cleanly());
}

#[test]
fn a_handshake_gets_its_revision_or_the_latest_and_may_follow_a_probe() {
    let mut peer = Peer::new(&[], HANDSHAKE);
    assert_eq!(
        peer.request("server/discover", json!({}))["error"]["code"],
        -32602
    );
    peer.revision = STATELESS;
    assert_eq!(
        peer.greet()["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
    for (wanted, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-06-18", "2025-06-18"),
        ("1999-01-01", HANDSHAKE),
    ] {
        peer.revision = wanted;
        assert_eq!(peer.greet()["result"]["protocolVersion"], agreed);
    }
}

#[test]
fn tools_are_listed_whole_and_a_bare_value_travels_as_an_object() {
    for mut peer in every(&[]) {
        let listing = peer.request("tools/list", json!({"cursor": ""}))["result"].take();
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
        assert_eq!(
            [0, 1, 2, 3, 4]
                .map(|at| &reply["result"]["content"][at]["type"])
                .map(Value::clone),
            expected
        );
    }
}

#[test]
fn logs_and_progress_come_in_order_before_the_reply() {
    for mut peer in every(&[]) {
        peer.heard.clear();
        let meta = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"});
        peer.request("tools/call", json!({"name": "lab__steps", "_meta": meta}));
        let step = |done: f64| json!({"progressToken": "p", "progress": done, "total": 3.0, "message": "step"});
        let heard: Value = peer
            .heard
            .iter()
            .map(|message| message["params"].clone())
            .collect();
        assert_eq!(
            heard,
            json!([{"level": "warning", "data": "heard"}, step(1.0), step(2.0), step(3.0), null])
        );
    }
}

#[test]
fn a_new_tool_is_announced_and_a_second_of_that_name_is_refused() {
    for mut peer in every(&[]) {
        peer.listen();
        assert_eq!(text(&peer.call("extra__grow", json!({}))), "0 refused");
        peer.find(|message| message["method"] == "notifications/tools/list_changed");
        assert_eq!(text(&peer.call("extra__grow", json!({}))), "1 refused");
        assert_eq!(
            peer.request("tools/list", json!({}))
                .to_string()
                .matches("extra__sprout")
                .count(),
            1
        );
    }
}

#[test]
fn the_one_revision_with_batches_gets_them() {
    for transport in ["--stdio", "--http"] {
        let mut peer = Peer::greeted(&[transport], "2025-03-26");
        let call = peer
            .compose(
                "tools/call",
                json!({"name": "lab__pour", "arguments": {"bytes": 2}}),
            )
            .1;
        let batch = json!([peer.compose("ping", json!({})).1, call]);
        peer.write(batch);
        let replies = peer.next();
        assert_eq!(
            (&replies[0]["result"], text(&replies[1])),
            (&json!({}), "xx")
        );

        let hello = peer
            .compose("initialize", json!({"protocolVersion": "2025-03-26"}))
            .1;
        let listen = Peer::new(&[], STATELESS)
            .compose("subscriptions/listen", json!({}))
            .1;
        peer.write(json!([hello, listen]));
        let replies = peer.next();
        assert_eq!(
            [0, 1].map(|index| &replies[index]["error"]["code"]),
            [-32600; 2]
        );
    }
}
