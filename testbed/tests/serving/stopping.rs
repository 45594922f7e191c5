//! The end of the input, and SIGTERM.

use std::net::TcpStream;

use serde_json::json;
use toolbind_testbed::stage::eventually;

use crate::gate::Gate;
use crate::peer::{HANDSHAKE, Peer, STATELESS, every_peer, text};
use crate::raw_http::{self, read_response};

struct WaitingCall {
    id: usize,
    gate: Gate,
}

/// Calls an async and a sync tool, has `stop` happen while they run, and expects both replies.
fn assert_drains(mut peer: Peer, stop: impl Fn(&mut Peer)) {
    peer.listen();
    let mut calls = Vec::new();
    for tool in ["lab__wait", "lab__block"] {
        let gate = Gate::new();
        let id = peer.start(tool, gate.arguments());
        gate.await_event("entered");
        calls.push(WaitingCall { id, gate });
    }
    stop(&mut peer);
    for call in calls {
        call.gate.open();
        assert_eq!(text(&peer.reply(call.id)), "done");
    }
    assert!(peer.server.exits_cleanly());
}

#[test]
fn calls_in_flight_are_answered_when_the_input_closes() {
    for revision in [HANDSHAKE, STATELESS] {
        let peer = Peer::greeted(&[], revision);
        assert_drains(peer, |peer| peer.server.close_input());
    }
}

fn turns_calls_away(peer: &mut Peer) -> bool {
    if let Some(address) = &peer.address {
        return TcpStream::connect(address).is_err();
    }
    let reply = peer.call("lab__whoami", json!({}));
    reply["error"]["message"] == "the server is shutting down"
}

#[test]
fn sigterm_turns_new_calls_away_and_drains_the_rest() {
    for peer in every_peer(&[]) {
        assert_drains(peer, |peer| {
            peer.server.terminate();
            eventually("new calls are turned away", || turns_calls_away(peer));
        });
    }
}

/// Has `stop` happen while a call waits for an answer, and expects the call to end with `reason`.
fn assert_question_ends(transport: &str, reason: &str, stop: impl Fn(&mut Peer)) {
    let mut peer = Peer::greeted(&[transport], HANDSHAKE);
    let id = peer.start("lab__order", json!({"drink": "tea"}));
    let question = peer.next();
    assert_eq!(question["method"], "elicitation/create");
    stop(&mut peer);
    let reply = peer.reply(id);
    assert!(text(&reply).contains(reason), "{reply}");
    assert!(peer.server.exits_cleanly());
}

#[test]
fn a_call_that_waits_for_an_answer_is_told_that_the_input_closed() {
    assert_question_ends("--stdio", "the client left", |peer| {
        peer.server.close_input();
    });
}

#[test]
fn a_call_that_waits_for_an_answer_is_told_of_sigterm() {
    for transport in ["--stdio", "--http"] {
        assert_question_ends(transport, "the server stopped", |peer| {
            peer.server.terminate();
        });
    }
}

#[test]
fn an_answer_that_is_the_last_of_the_input_still_counts() {
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let id = peer.start("lab__order", json!({"drink": "tea"}));
    let question = peer.next();
    peer.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    peer.server.close_input();
    assert_eq!(text(&peer.reply(id)), "nothing");
}

#[test]
fn a_watched_server_fails_its_health_check_while_it_still_serves() {
    let mut peer = Peer::greeted(&["--http"], STATELESS);
    let address = peer.address.clone().unwrap();
    let health = || read_response(raw_http::send(&address, "GET /health", &[], ""));
    assert!(health().ends_with("ok\n"));
    peer.server.terminate();
    eventually("the check fails", || health().contains(" 503 "));
    peer.assert_alive();
}
