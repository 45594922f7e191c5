//! The end of the input, and SIGTERM.

use std::net::TcpStream;

use serde_json::json;

use crate::peer::{HANDSHAKE, Peer, STATELESS, every, http, text, whole};
use crate::process::{Gate, until};

/// Calls an async and a sync tool, has `stop` happen while they run, and expects both replies.
fn assert_drains(mut peer: Peer, stop: impl Fn(&mut Peer)) {
    peer.listen();
    let calls = ["lab__wait", "lab__block"].map(|tool| {
        let gate = Gate::new();
        let id = peer.start(tool, gate.arguments());
        gate.until("entered");
        (id, gate)
    });
    stop(&mut peer);
    for (id, gate) in calls {
        gate.open();
        assert_eq!(text(&peer.reply(id)), "done");
    }
    assert!(peer.server.exits_cleanly());
}

#[test]
fn calls_in_flight_are_answered_when_the_input_closes() {
    for revision in [HANDSHAKE, STATELESS] {
        assert_drains(Peer::greeted(&[], revision), |peer| {
            peer.server.0.stdin = None
        });
    }
}

#[test]
fn sigterm_turns_new_calls_away_and_drains_the_rest() {
    for peer in every(&[]) {
        assert_drains(peer, |peer| {
            peer.server.terminate();
            until("new calls are turned away", || match &peer.address {
                Some(address) => TcpStream::connect(address).is_err(),
                None => {
                    peer.call("lab__whoami", json!({}))["error"]["message"]
                        == "the server is shutting down"
                }
            });
        });
    }
}

#[test]
fn a_call_that_waits_for_an_answer_is_told_of_the_stop() {
    for (transport, is_signal) in [("--stdio", false), ("--stdio", true), ("--http", true)] {
        let mut peer = Peer::greeted(&[transport], HANDSHAKE);
        let id = peer.start("lab__order", json!({"drink": "tea"}));
        assert_eq!(peer.next()["method"], "elicitation/create");
        if is_signal {
            peer.server.terminate()
        } else {
            peer.server.0.stdin = None
        }
        let reply = peer.reply(id);
        assert!(
            text(&reply).contains(if is_signal {
                "the server stopped"
            } else {
                "the client left"
            }),
            "{reply}"
        );
        assert!(peer.server.exits_cleanly());
    }
}

#[test]
fn an_answer_that_is_the_last_of_the_input_still_counts() {
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let id = peer.start("lab__order", json!({"drink": "tea"}));
    let question = peer.next();
    peer.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "decline"}}));
    peer.server.0.stdin = None;
    assert_eq!(text(&peer.reply(id)), "nothing");
}

#[test]
fn a_watched_server_fails_its_health_check_while_it_still_serves() {
    let mut peer = Peer::greeted(&["--http"], STATELESS);
    let address = peer.address.clone().unwrap();
    let health = || whole(http(&address, "GET /health", &[], ""));
    assert!(health().ends_with("ok\n"));
    peer.server.terminate();
    until("the check fails", || health().contains(" 503 "));
    peer.assert_alive();
}
