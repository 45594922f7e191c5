//! A client that floods the server, or stops reading it.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::process::{ChildStdin, Command, Stdio};

use rustix::io::ioctl_fionbio;
use serde_json::{Value, json};
use toolbind_testbed::stage::eventually;

use crate::gate::Gate;
use crate::peer::{HANDSHAKE, Peer, text};
use crate::process::{LAB, Process};

const CALLS: usize = 5000;

/// Sends calls and reads nothing, until the server holds back. A thread sends
/// the rest, once the server takes them.
fn flood(tool: &str, arguments: Value) -> Process {
    let mut server = Process::start(LAB, &[]);
    let mut input = server.0.stdin.take().unwrap();
    let params = json!({"name": tool, "arguments": arguments});
    let mut unsent = Vec::new();
    for id in 0..CALLS {
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        unsent.push(format!("{call}\n"));
    }

    ioctl_fionbio(&input, true).unwrap();
    eventually("the server holds back", || {
        fill(&mut input, &mut unsent);
        assert!(!unsent.is_empty(), "the server took every call");
        if !server.is_asleep() {
            return false;
        }
        // It sleeps. If its pipe is still full, that is not for lack of input.
        let taken = fill(&mut input, &mut unsent);
        taken == 0
    });
    ioctl_fionbio(&input, false).unwrap();
    std::thread::spawn(move || input.write_all(unsent.concat().as_bytes()));
    server
}

/// Writes lines until the pipe is full, and says how many. A pipe takes so
/// short a line whole, or not at all.
fn fill(input: &mut ChildStdin, unsent: &mut Vec<String>) -> usize {
    let before = unsent.len();
    while let Some(line) = unsent.last() {
        match input.write_all(line.as_bytes()) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => panic!("{error}"),
        }
        unsent.pop();
    }
    before - unsent.len()
}

#[test]
fn a_client_that_stops_reading_is_held_back_and_loses_nothing() {
    for (tool, arguments) in [
        ("lab__echo", json!({"text": "x".repeat(1000)})),
        ("lab__pour", json!({"bytes": 1000})),
    ] {
        let mut server = flood(tool, arguments);
        assert!(server.peak_mib() < 60);
        let output = BufReader::new(server.0.stdout.take().unwrap());
        let lines = output.lines().map(Result::unwrap);
        let replies = lines.filter(|line| line.contains("xxx")).count();
        assert_eq!(replies, CALLS);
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
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let gate = Gate::new();
    let mut admitted = Vec::new();
    for _ in 0..1024 {
        admitted.push(peer.start("lab__wait", gate.arguments()));
    }
    let one_too_many = peer.call("lab__wait", gate.arguments());
    assert_eq!(one_too_many["error"]["code"], -32603);

    gate.open();
    for id in admitted {
        assert_eq!(text(&peer.reply(id)), "done");
    }
}

const LIST: &[u8] = b"{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/list\"}\n";

#[test]
fn a_warning_that_no_one_reads_does_not_stop_the_server() {
    let mut command = Command::new(LAB);
    command
        .arg("--odd-schema")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut server = Process(command.stderr(Stdio::piped()).spawn().unwrap());
    server.0.stderr = None;
    server.0.stdin.take().unwrap().write_all(LIST).unwrap();
    let reply = std::io::read_to_string(server.0.stdout.take().unwrap()).unwrap();
    assert!(reply.contains("lab__echo") && !reply.contains("lab__odd"));
    assert!(server.exits_cleanly());
}

#[test]
fn a_reader_that_dies_ends_the_server_with_a_failure() {
    let mut server = Process::start(LAB, &["--fragile"]);
    server.0.stdin.as_mut().unwrap().write_all(LIST).unwrap();
    assert!(!server.exits_cleanly());
}
