//! What goes wrong in one message or one tool affects no other call.

use serde_json::json;

use crate::gate::Gate;
use crate::peer::{HANDSHAKE, Peer, STATELESS, every_peer, text};

#[test]
fn a_panic_is_answered_and_a_stray_print_is_harmless() {
    for mut peer in every_peer(&[]) {
        let reply = peer.call("lab__crash", json!({}));
        assert_eq!(reply["result"]["isError"], true);
        assert!(text(&reply).contains("panicked: on purpose"));

        let reply = peer.request("prompts/get", json!({"name": "crash"}));
        assert_eq!(reply["error"]["code"], -32603);
        let reply = peer.request("resources/read", json!({"uri": "lab://crash"}));
        assert_eq!(reply["error"]["code"], -32603);

        let reply = peer.call("lab__chatter", json!({}));
        assert_eq!(text(&reply), "done");
        peer.assert_alive();
    }
}

#[test]
fn a_bad_argument_is_a_result_that_names_it_and_an_unknown_tool_is_an_error() {
    for mut peer in every_peer(&[]) {
        let reply = peer.call("lab__add", json!({"left": "many"}));
        assert_eq!(reply["result"]["isError"], true, "{reply}");
        assert!(text(&reply).contains("`left`"), "{reply}");

        let reply = peer.call("nothing", json!({}));
        assert_eq!(reply["error"]["code"], -32602);
        let reply = peer.request("no/such", json!({}));
        assert_eq!(reply["error"]["code"], -32601);
    }
}

#[test]
fn a_malformed_message_gets_an_error_and_a_malformed_notification_gets_nothing() {
    let too_deep = "[".repeat(100_000);
    let old_version = r#"{"jsonrpc":"1.0","id":"a","method":"ping"}"#;
    let null_id = r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#;
    let bad_params = r#"{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":7}}"#;
    let notification = r#"{"jsonrpc":"2.0","method":"notifications/custom","params":{"name":7}}"#;
    for mut peer in every_peer(&[]) {
        for (line, code, id) in [
            ("{not json", -32700, None),
            (&too_deep, -32700, None),
            ("[]", -32600, None),
            ("7", -32600, None),
            (old_version, -32600, Some("a")),
            (null_id, -32600, None),
            (bad_params, -32602, Some("b")),
        ] {
            peer.write(notification);
            peer.write(line);
            let reply = peer.next();
            assert_eq!(reply["error"]["code"], code, "{line:.80}");
            assert_eq!(reply["id"].as_str(), id, "{line:.80}");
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
        assert_eq!(reply["id"], "big");
        let message = reply["error"]["message"].as_str().unwrap();
        assert!(message.contains("32 MiB"));
        peer.assert_alive();
        assert!(peer.server.peak_mib() < 90);
    }
}

#[test]
fn cancellation_drops_an_async_tool_and_shows_to_a_sync_one() {
    for mut peer in every_peer(&[]) {
        for tool in ["lab__wait", "lab__block"] {
            let gate = Gate::new();
            let id = peer.start(tool, gate.arguments());
            gate.await_event("entered");
            peer.cancel(id);
            gate.await_event("left");
            peer.assert_alive();
            assert!(peer.heard.iter().all(|message| message["id"] != id));
        }
    }
}

#[test]
fn tools_that_block_hold_up_no_other_call() {
    for mut peer in every_peer(&[]) {
        let gate = Gate::new();
        let mut blocked = Vec::new();
        for _ in 0..16 {
            blocked.push(peer.start("lab__block", gate.arguments()));
        }
        gate.await_event("entered");
        peer.assert_alive();
        let reply = peer.call("lab__pour", json!({"bytes": 1}));
        assert_eq!(text(&reply), "x");

        gate.open();
        for id in blocked {
            assert_eq!(text(&peer.reply(id)), "done");
        }
    }
}
