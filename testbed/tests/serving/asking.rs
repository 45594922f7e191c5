//! A tool's questions, approvals, and the state that passes through the client.

use serde_json::{Value, json};

use crate::peer::{HANDSHAKE, Peer, STATELESS, every, text};

#[test]
fn one_typed_question_serves_both_generations() {
    for mut peer in every(&[]) {
        for (answer, expected) in [
            (json!({"action": "accept", "content": {"cups": 2}}), "2 tea"),
            (json!({"action": "decline"}), "nothing"),
            (
                json!({"action": "accept", "content": {"cups": "lots"}}),
                "`cups`",
            ),
        ] {
            let (questions, reply) = peer.converse("lab__order", json!({"drink": "tea"}), &answer);
            assert_eq!(questions.len(), 1);
            assert_eq!(
                questions[0]["requestedSchema"]["properties"]["cups"]["type"],
                "integer"
            );
            assert!(text(&reply).contains(expected), "{reply}");
        }
        peer.capabilities = json!({});
        peer.greet();
        assert!(
            peer.call("lab__order", json!({"drink": "tea"}))
                .to_string()
                .contains("`elicitation` capability")
        );
    }
}

#[test]
fn a_question_is_not_dropped_with_a_flood_of_reports() {
    for mut peer in every(&[]) {
        let answer = json!({"action": "accept", "content": {"cups": 2}});
        assert_eq!(
            text(&peer.converse("lab__ramble", json!({}), &answer).1),
            "2 tea"
        );
    }
}

#[test]
fn only_a_default_ask_of_a_listed_tool_over_stdio_is_left_to_the_host() {
    let brokered = json!({"action": "call", "capability_id": "mcp-tool:lab/wipe", "arguments": {}});
    for (flags, tool, arguments, host_may_approve, remedy) in [
        (&[][..], "lab__wipe", json!({}), true, "permissions.allow"),
        (&[], "lab__guarded", json!({}), false, "lab/guarded"),
        (
            &["--broker"],
            "use_capability",
            brokered,
            false,
            "permissions.allow",
        ),
        (
            &["--broker"],
            "lab__wipe",
            json!({}),
            false,
            "permissions.allow",
        ),
    ] {
        for mut peer in every(flags) {
            let asks = !host_may_approve || peer.address.is_some();
            for action in ["accept", "decline"] {
                let (questions, reply) =
                    peer.converse(tool, arguments.clone(), &json!({"action": action}));
                assert_eq!(questions.len(), usize::from(asks), "{tool}");
                assert_eq!(
                    text(&reply) == "done",
                    !asks || action == "accept",
                    "{reply}"
                );
            }
            peer.capabilities = json!({});
            peer.greet();
            let reply = peer.call(tool, arguments.clone());
            assert!(
                text(&reply).contains(if asks { remedy } else { "done" }),
                "{reply}"
            );
        }
    }
}

#[test]
fn an_approval_cannot_be_given_in_advance() {
    let answers = json!({toolbind::Question::APPROVAL: {"action": "accept"}});
    let reply = Peer::new(&[], STATELESS).request(
        "tools/call",
        json!({"name": "lab__guarded", "inputResponses": answers}),
    );
    assert_eq!(reply["result"]["resultType"], "input_required");
}

/// Starts an order, and gives the parameters that would answer its question.
fn paused_order(peer: &mut Peer) -> Value {
    let state = peer.call("lab__order", json!({"drink": "tea"}))["result"]["requestState"].take();
    let answers = json!({"order": {"action": "accept", "content": {"cups": 1}}});
    json!({"name": "lab__order", "arguments": {"drink": "tea"}, "inputResponses": answers, "requestState": state, "_meta": {"progressToken": 1}})
}

#[test]
fn state_is_tied_to_its_call_its_user_and_the_key() {
    let start = |flag, user: &str| {
        let mut peer = Peer::new(&["--http", "--users", flag], STATELESS);
        peer.headers.push(("x-user", user.into()));
        peer
    };
    let mut peer = start("--shared-key", "ann");
    let retry = paused_order(&mut peer);
    let forged = format!("A{}", retry["requestState"].as_str().unwrap());
    for (field, other) in [
        ("requestState", json!(forged)),
        ("name", json!("lab__wipe")),
        ("arguments", json!({"drink": "rum"})),
    ] {
        let mut changed = retry.clone();
        changed[field] = other;
        assert_eq!(
            peer.request("tools/call", changed)["error"]["code"],
            -32602,
            "{field}"
        );
    }
    for mut stranger in [start("--shared-key", "bob"), start("--own-key", "ann")] {
        assert_eq!(
            stranger.request("tools/call", retry.clone())["error"]["code"],
            -32602
        );
    }
    // The tool reports progress before its question, which shows where it ran from the start.
    for (mut peer, runs_again) in [(peer, false), (start("--shared-key", "ann"), true)] {
        assert_eq!(text(&peer.request("tools/call", retry.clone())), "1 tea");
        assert_eq!(
            peer.heard
                .iter()
                .any(|it| it["method"] == "notifications/progress"),
            runs_again
        );
    }
}

#[test]
fn a_cancellation_that_crosses_the_pause_does_not_silence_the_retry() {
    let mut peer = Peer::new(&[], STATELESS);
    let retry = paused_order(&mut peer);
    peer.cancel(0);
    assert_eq!(text(&peer.request("tools/call", retry)), "1 tea");
}

#[test]
fn a_paused_call_takes_room_for_its_whole_message() {
    let mut peer = Peer::new(&[], STATELESS);
    (0..1020).for_each(|_| _ = paused_order(&mut peer));
    let mut order = |padding: usize| {
        peer.capabilities["padding"] = "x".repeat(padding).into();
        peer.call("lab__order", json!({"drink": "tea"}))
    };
    let refusal = "too many calls are waiting for answers; try again later";
    assert_eq!(order(4 << 18)["error"]["message"], refusal);
    let state = order(3 << 18)["result"]["requestState"].take();
    assert_eq!(order(0)["error"]["message"], refusal);

    // A small retry without an answer frees none of it.
    let retry = json!({"name": "lab__order", "arguments": {"drink": "tea"}, "requestState": state});
    assert_eq!(
        peer.request("tools/call", retry)["result"]["resultType"],
        "input_required"
    );
    assert_eq!(
        peer.call("lab__order", json!({"drink": "tea"}))["error"]["message"],
        refusal
    );
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let id = peer.start("lab__order", json!({"drink": "tea"}));
    let question = peer.next();
    peer.cancel(id);
    assert_eq!(peer.next()["params"], json!({"requestId": question["id"]}));
}

#[test]
fn one_approval_runs_one_call() {
    let mut peer = Peer::new(&[], STATELESS);
    let state = peer.call("lab__guarded", json!({}))["result"]["requestState"].take();
    let answers = json!({toolbind::Question::APPROVAL: {"action": "accept"}});
    let retry = json!({"name": "lab__guarded", "arguments": {}, "inputResponses": answers, "requestState": state});
    assert_eq!(text(&peer.request("tools/call", retry.clone())), "done");
    assert!(
        peer.request("tools/call", retry)
            .to_string()
            .contains("was used already")
    );
}

#[test]
fn a_short_signing_key_is_refused() {
    let server = toolbind::server::Server::new(toolbind::Builder::default().build().unwrap());
    assert_eq!(
        server
            .signing_key(b"short")
            .err()
            .map(|refusal| toolbind::Diagnostic::from(refusal).code),
        Some(toolbind::Code::WeakKey)
    );
}
