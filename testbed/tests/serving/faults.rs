//! What goes wrong in one message or one tool costs only that call.

use serde_json::json;

use crate::peer::{HANDSHAKE, Peer, STATELESS, every, text};
use crate::process::Gate;

#[test]
fn a_panic_is_answered_and_a_stray_print_is_harmless() {
    for mut peer in every(&[]) {
        let reply = peer.call("lab__crash", json!({}));
        assert!(
            reply["result"]["isError"] == true && text(&reply).contains("panicked: on purpose")
        );
        assert_eq!(
            peer.request("prompts/get", json!({"name": "crash"}))["error"]["code"],
            -32603
        );
        assert_eq!(
            peer.request("resources/read", json!({"uri": "lab://crash"}))["error"]["code"],
            -32603
        );
        assert_eq!(text(&peer.call("lab__chatter", json!({}))), "done");
        peer.assert_alive();
    }
}

#[test]
fn a_bad_argument_is_a_result_that_names_it_and_an_unknown_tool_is_an_error() {
    for mut peer in every(&[]) {
        let reply = peer.call("lab__add", json!({"left": "many"}));
        assert!(
            reply["result"]["isError"] == true && text(&reply).contains("`left`"),
            "{reply}"
        );
        assert_eq!(peer.call("nothing", json!({}))["error"]["code"], -32602);
        assert_eq!(peer.request("no/such", json!({}))["error"]["code"], -32601);
    }
}

#[test]
fn a_malformed_message_gets_an_error_and_a_malformed_notification_gets_nothing() {
    let deep = "[".repeat(100_000);
    for mut peer in every(&[]) {
        for (line, code, id) in [
            ("{not json", -32700, None),
            (&deep, -32700, None),
            ("[]", -32600, None),
            ("7", -32600, None),
            (
                r#"{"jsonrpc":"1.0","id":"a","method":"ping"}"#,
                -32600,
                Some("a"),
            ),
            (
                r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
                -32600,
                None,
            ),
            (
                r#"{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":7}}"#,
                -32602,
                Some("b"),
            ),
        ] {
            peer.write(r#"{"jsonrpc":"2.0","method":"notifications/custom","params":{"name":7}}"#);
            peer.write(line);
            let reply = peer.next();
            assert_eq!(
                (&reply["error"]["code"], reply["id"].as_str()),
                (&json!(code), id),
                "{line:.80}"
            );
        }
        peer.assert_alive();
    }
}

#[test]
fn a_line_of_100_megabytes_is_refused_in_bounded_memory() {
    let line = format!(
        r#"{{"jsonrpc":"2.0","id":"big","method":"ping","params":{{"x":"{}"}}}}"#,
        "x".repeat(100 << 20)
    );
    for revision in [HANDSHAKE, STATELESS] {
        let mut peer = Peer::greeted(&[], revision);
        peer.write(&line);
        let reply = peer.next();
        assert!(
            reply["id"] == "big"
                && reply["error"]["message"]
                    .as_str()
                    .unwrap()
                    .contains("32 MiB")
        );
        peer.assert_alive();
        assert!(peer.server.peak_mib() < 90);
    }
}

#[test]
fn cancellation_drops_an_async_tool_and_shows_to_a_sync_one() {
    for mut peer in every(&[]) {
        for tool in ["lab__wait", "lab__block"] {
            let gate = Gate::new();
            let id = peer.start(tool, gate.arguments());
            gate.until("entered");
            peer.cancel(id);
            gate.until("left");
            peer.assert_alive();
            assert!(peer.heard.iter().all(|message| message["id"] != id));
        }
    }
}

#[test]
fn tools_that_block_hold_up_no_other_call() {
    for mut peer in every(&[]) {
        let gate = Gate::new();
        let blocked: Vec<_> = (0..16)
            .map(|_| peer.start("lab__block", gate.arguments()))
            .collect();
        gate.until("entered");
        peer.assert_alive();
        assert_eq!(text(&peer.call("lab__pour", json!({"bytes": 1}))), "x");
        gate.open();
        blocked
            .into_iter()
            .for_each(|id| assert_eq!(text(&peer.reply(id)), "done"));
    }
}
