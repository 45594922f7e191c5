//! A client that floods the server, or stops reading it.

use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::peer::{HANDSHAKE, Peer, text};
use crate::process::{Gate, LAB, Process};

const CALLS: usize = 5000;

/// Sends calls and reads nothing, until the server takes no more.
fn flood(tool: &str, arguments: serde_json::Value) -> Process {
    let (mut server, sent) = (Process::start(LAB, &[]), Arc::new(AtomicUsize::new(0)));
    let (mut input, count, params) = (
        server.0.stdin.take().unwrap(),
        sent.clone(),
        json!({"name": tool, "arguments": arguments}),
    );
    std::thread::spawn(move || {
        (0..CALLS).try_for_each(|id| {
            count.store(id + 1, SeqCst);
            input.write_all(
                format!(
                    "{}\n",
                    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
                )
                .as_bytes(),
            )
        })
    });
    let mut last = usize::MAX;
    while std::mem::replace(&mut last, sent.load(SeqCst)) != last {
        std::thread::sleep(Duration::from_millis(300));
    }
    assert!(last < CALLS, "the server took every call");
    server
}

#[test]
fn a_client_that_stops_reading_is_held_back_and_loses_nothing() {
    for (tool, arguments) in [
        ("lab__echo", json!({"text": "x".repeat(1000)})),
        ("lab__pour", json!({"bytes": 1000})),
    ] {
        let mut server = flood(tool, arguments);
        assert!(server.peak_mib() < 60);
        let replies = BufReader::new(server.0.stdout.take().unwrap()).lines();
        assert_eq!(
            replies
                .filter(|line| line.as_ref().unwrap().contains("xxx"))
                .count(),
            CALLS
        );
        assert!(server.exits_cleanly());
    }
}

#[test]
fn a_client_that_closes_our_output_ends_the_server() {
    let mut server = flood("lab__pour", json!({"bytes": 1000}));
    server.0.stdout = None;
    assert!(server.exits_cleanly());
}

#[test]
#[ignore = "waits out the 30 seconds of the drain"]
fn sigterm_ends_a_server_whose_client_never_reads() {
    let mut server = flood("lab__pour", json!({"bytes": 1000}));
    server.terminate();
    assert!(server.exits_cleanly());
}

#[test]
#[ignore = "waits out the 5 seconds for a slot"]
fn a_call_over_the_limit_in_flight_is_refused_and_the_rest_finish() {
    let (mut peer, gate) = (Peer::greeted(&[], HANDSHAKE), Gate::new());
    let mut ids: Vec<_> = (0..1025)
        .map(|_| peer.start("lab__wait", gate.arguments()))
        .collect();
    assert_eq!(peer.reply(ids.pop().unwrap())["error"]["code"], -32603);
    gate.open();
    ids.into_iter()
        .for_each(|id| assert_eq!(text(&peer.reply(id)), "done"));
}
