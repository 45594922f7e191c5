//! A tool's questions, approvals, and the state that passes through the client.

use serde_json::{Value, json};
use toolbind::server::Server;
use toolbind::{Builder, Code, Diagnostic, Question};

use crate::peer::{HANDSHAKE, Peer, STATELESS, every_peer, text};

fn accept_cups(cups: Value) -> Value {
    json!({"action": "accept", "content": {"cups": cups}})
}

fn order_tea(peer: &mut Peer) -> Value {
    peer.call("lab__order", json!({"drink": "tea"}))
}

/// Greets the server again, as a client that cannot ask its user.
fn drop_capabilities(peer: &mut Peer) {
    peer.capabilities = json!({});
    peer.greet();
}

#[test]
fn one_typed_question_serves_both_generations() {
    for mut peer in every_peer(&[]) {
        for (answer, expected) in [
            (accept_cups(json!(2)), "2 tea"),
            (json!({"action": "decline"}), "nothing"),
            (accept_cups(json!("lots")), "`cups`"),
        ] {
            let call = peer.converse("lab__order", json!({"drink": "tea"}), &answer);
            assert_eq!(call.questions.len(), 1);
            let fields = &call.questions[0]["requestedSchema"]["properties"];
            assert_eq!(fields["cups"]["type"], "integer");
            assert!(text(&call.reply).contains(expected), "{}", call.reply);
        }
        drop_capabilities(&mut peer);
        let reply = order_tea(&mut peer);
        assert!(reply.to_string().contains("`elicitation` capability"));
    }
}

#[test]
fn a_question_is_not_dropped_with_a_flood_of_reports() {
    for mut peer in every_peer(&[]) {
        let call = peer.converse("lab__ramble", json!({}), &accept_cups(json!(2)));
        assert_eq!(text(&call.reply), "2 tea");
    }
}

/// The tool runs only if the user accepts. A client that cannot ask is told of `remedy`.
fn assert_asks(peer: &mut Peer, tool: &str, arguments: &Value, remedy: &str) {
    let accepted = peer.converse(tool, arguments.clone(), &json!({"action": "accept"}));
    assert_eq!(accepted.questions.len(), 1, "{tool}");
    assert_eq!(text(&accepted.reply), "done");

    let declined = peer.converse(tool, arguments.clone(), &json!({"action": "decline"}));
    assert_eq!(declined.questions.len(), 1, "{tool}");
    assert_ne!(text(&declined.reply), "done");

    drop_capabilities(peer);
    let reply = peer.call(tool, arguments.clone());
    assert!(text(&reply).contains(remedy), "{reply}");
}

fn assert_runs_unasked(peer: &mut Peer, tool: &str) {
    for action in ["accept", "decline"] {
        let call = peer.converse(tool, json!({}), &json!({"action": action}));
        assert_eq!(call.questions.len(), 0, "{tool}");
        assert_eq!(text(&call.reply), "done");
    }
    drop_capabilities(peer);
    let reply = peer.call(tool, json!({}));
    assert!(text(&reply).contains("done"), "{reply}");
}

#[test]
fn a_listed_tool_that_asks_by_default_is_left_to_the_host_only_over_stdio() {
    for mut peer in every_peer(&[]) {
        if peer.is_http() {
            assert_asks(&mut peer, "lab__wipe", &json!({}), "permissions.allow");
        } else {
            assert_runs_unasked(&mut peer, "lab__wipe");
        }
    }
}

#[test]
fn a_tool_that_asks_by_a_rule_is_never_left_to_the_host() {
    for mut peer in every_peer(&[]) {
        assert_asks(&mut peer, "lab__guarded", &json!({}), "lab/guarded");
    }
}

#[test]
fn a_tool_called_through_the_broker_is_never_left_to_the_host() {
    let wipe = json!({"action": "call", "capability_id": "mcp-tool:lab/wipe", "arguments": {}});
    for mut peer in every_peer(&["--broker"]) {
        assert_asks(&mut peer, "use_capability", &wipe, "permissions.allow");
    }
}

#[test]
fn a_tool_that_is_not_listed_is_never_left_to_the_host() {
    for mut peer in every_peer(&["--broker"]) {
        assert_asks(&mut peer, "lab__wipe", &json!({}), "permissions.allow");
    }
}

#[test]
fn an_approval_cannot_be_given_in_advance() {
    let mut peer = Peer::new(&[], STATELESS);
    let answers = json!({Question::APPROVAL: {"action": "accept"}});
    let params = json!({"name": "lab__guarded", "inputResponses": answers});
    let reply = peer.request("tools/call", params);
    assert_eq!(reply["result"]["resultType"], "input_required");
}

/// Starts an order, and gives the parameters that would answer its question.
fn paused_order(peer: &mut Peer) -> Value {
    let paused = order_tea(peer);
    json!({
        "name": "lab__order",
        "arguments": {"drink": "tea"},
        "inputResponses": {"order": accept_cups(json!(1))},
        "requestState": paused["result"]["requestState"],
        "_meta": {"progressToken": 1},
    })
}

/// A client of a new server, which signs state with the shared key or with one of its own.
fn signed_in(user: &str, key_flag: &str) -> Peer {
    let mut peer = Peer::new(&["--http", "--users", key_flag], STATELESS);
    peer.headers.insert("x-user", user.into());
    peer
}

/// `order` reports progress before its question, so a report shows that it ran from the start.
fn has_heard_progress(peer: &Peer) -> bool {
    let mut messages = peer.heard.iter();
    messages.any(|it| it["method"] == "notifications/progress")
}

#[test]
fn state_is_tied_to_its_call_its_user_and_the_key() {
    let mut peer = signed_in("ann", "--shared-key");
    let retry = paused_order(&mut peer);
    let forged = format!("A{}", retry["requestState"].as_str().unwrap());
    for (field, other) in [
        ("requestState", json!(forged)),
        ("name", json!("lab__wipe")),
        ("arguments", json!({"drink": "rum"})),
    ] {
        let mut changed = retry.clone();
        changed[field] = other;
        let reply = peer.request("tools/call", changed);
        assert_eq!(reply["error"]["code"], -32602, "{field}");
    }
    for (user, key_flag) in [("bob", "--shared-key"), ("ann", "--own-key")] {
        let mut stranger = signed_in(user, key_flag);
        let reply = stranger.request("tools/call", retry.clone());
        assert_eq!(reply["error"]["code"], -32602);
    }

    // The server that paused the call resumes it.
    let reply = peer.request("tools/call", retry.clone());
    assert_eq!(text(&reply), "1 tea");
    assert!(!has_heard_progress(&peer));

    // Another server with the same key takes only an unused state, and runs its call again.
    let mut replica = signed_in("ann", "--shared-key");
    assert_eq!(
        replica.request("tools/call", retry)["error"]["code"],
        -32602
    );
    let reply = replica.request("tools/call", paused_order(&mut peer));
    assert_eq!(text(&reply), "1 tea");
    assert!(has_heard_progress(&replica));
}

#[test]
fn a_cancellation_that_crosses_the_pause_does_not_silence_the_retry() {
    let mut peer = Peer::new(&[], STATELESS);
    let retry = paused_order(&mut peer);
    peer.cancel(0);
    let reply = peer.request("tools/call", retry);
    assert_eq!(text(&reply), "1 tea");
}

fn order_padded_tea(peer: &mut Peer, padding: usize) -> Value {
    peer.capabilities["padding"] = "x".repeat(padding).into();
    order_tea(peer)
}

#[test]
fn paused_calls_are_limited_in_number_and_apart_from_that_in_size() {
    let refusal = "too many calls are waiting for answers; try again later";
    let mut peer = Peer::new(&[], STATELESS);
    // Eight of these leave less room than one more needs.
    let padding = 120 << 18;
    let large: Vec<_> = (0..8)
        .map(|_| order_padded_tea(&mut peer, padding))
        .collect();

    // A small retry without an answer frees none of that room.
    peer.capabilities["padding"] = "".into();
    let retry = json!({
        "name": "lab__order",
        "arguments": {"drink": "tea"},
        "requestState": large[0]["result"]["requestState"],
    });
    let reply = peer.request("tools/call", retry);
    assert_eq!(reply["result"]["resultType"], "input_required");
    assert_eq!(
        order_padded_tea(&mut peer, padding)["error"]["message"],
        refusal
    );

    for _ in 8..1024 {
        assert_eq!(order_padded_tea(&mut peer, 0)["error"], Value::Null);
    }
    assert_eq!(order_padded_tea(&mut peer, 0)["error"]["message"], refusal);
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let id = peer.start("lab__order", json!({"drink": "tea"}));
    let question = peer.next();
    peer.cancel(id);
    let withdrawal = peer.next();
    assert_eq!(withdrawal["params"], json!({"requestId": question["id"]}));
}

#[test]
fn one_approval_runs_one_call() {
    let mut peer = Peer::new(&[], STATELESS);
    let paused = peer.call("lab__guarded", json!({}));
    let retry = json!({
        "name": "lab__guarded",
        "arguments": {},
        "inputResponses": {Question::APPROVAL: {"action": "accept"}},
        "requestState": paused["result"]["requestState"],
    });
    let first = peer.request("tools/call", retry.clone());
    assert_eq!(text(&first), "done");
    let second = peer.request("tools/call", retry);
    assert!(second.to_string().contains("was used already"));
}

#[test]
fn a_short_signing_key_is_refused() {
    let server = Server::new(Builder::default().build().unwrap());
    let refusal = server.signing_key(b"short").unwrap_err();
    assert_eq!(Diagnostic::from(refusal).code, Code::WeakKey);
}
