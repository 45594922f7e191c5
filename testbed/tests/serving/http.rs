//! What is particular to HTTP: who gets in, limits, sessions and mounting.

use std::io::{ErrorKind, Write};
use std::net::TcpStream;

use serde_json::json;
use toolbind::server::Server;

use crate::peer::{HANDSHAKE, Peer, STATELESS, http, text, whole};
use crate::process::until;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn status(stream: TcpStream) -> u16 {
    whole(stream)[9..12].parse().unwrap()
}

fn assert_statuses(flags: &[&str], cases: &[(&str, &str, u16)]) {
    let peer = Peer::new(flags, HANDSHAKE);
    for (name, value, expected) in cases {
        let stream = http(
            peer.address.as_ref().unwrap(),
            "POST /mcp",
            &[(name, value)],
            PING,
        );
        assert_eq!(status(stream), *expected, "{name}: {value}");
    }
}

#[test]
fn host_origin_type_size_and_version_are_checked() {
    for way in ["--http", "--mounted"] {
        assert_statuses(
            &[way],
            &[
                ("host", "localhost:1", 200),
                ("host", "[::1]:1", 200),
                ("host", "TOOLS.test:443", 200),
                ("host", "other.test", 403),
                ("host", "localhost.other.test", 403),
                ("origin", "http://localhost:5173", 200),
                ("origin", "https://app.test", 200),
                ("origin", "http://app.test", 403),
                ("origin", "http://localhost@other.test", 403),
                ("origin", "null", 403),
                ("content-type", "text/plain", 415),
                ("content-length", "33554433", 413),
                ("mcp-protocol-version", "1999-01-01", 400),
                ("mcp-session-id", "made.up", 404),
            ],
        );
    }
}

#[test]
fn a_token_must_match_whole() {
    assert_statuses(
        &["--http", "--token"],
        &[
            ("authorization", "Bearer secret", 200),
            ("authorization", "bearer secret", 200),
            ("authorization", "Bearer secre", 401),
            ("authorization", "Bearer secrets", 401),
            ("authorization", "Basic secret", 401),
            ("accept", "*/*", 401),
        ],
    );
}

#[test]
fn an_address_beyond_loopback_is_refused_without_a_token() {
    let http = Server::new(toolbind::Builder::default().build().unwrap()).http();
    // A documentation address, which no machine has: nothing opens even if the check fails.
    let error = http.bind(([192, 0, 2, 1], 0).into()).unwrap_err();
    assert!(
        error.kind() == ErrorKind::PermissionDenied && error.to_string().contains("TOOLBIND_TOKEN")
    );
}

#[test]
fn the_hook_names_the_caller_whose_session_is_theirs_until_they_end_it() {
    let mut peer = Peer::new(&["--http", "--users"], HANDSHAKE);
    assert_eq!(status(peer.post("POST /mcp", PING)), 401);
    peer.headers.push(("x-user", "ann".into()));
    peer.greet();
    assert_eq!(text(&peer.call("lab__whoami", json!({}))), "ann");
    for (user, line, expected) in [
        ("bob", "POST /mcp", 404),
        ("ann", "DELETE /mcp", 204),
        ("ann", "POST /mcp", 404),
    ] {
        peer.headers[0].1 = user.into();
        assert_eq!(status(peer.post(line, PING)), expected);
    }
}

#[test]
fn stateless_headers_must_agree_with_the_body() {
    let mut peer = Peer::new(&["--http"], STATELESS);
    for header in [
        ("mcp-name", "lab__echo"),
        ("mcp-method", "tools/list"),
        ("mcp-protocol-version", HANDSHAKE),
    ] {
        peer.headers = vec![(header.0, header.1.into())];
        assert_eq!(peer.call("lab__whoami", json!({}))["error"]["code"], -32020);
    }
}

/// A body of this size counts as 128 calls.
const HEAVY: usize = 127 << 18;

/// Begins heavy requests until no other gets in.
fn fill(peer: &Peer) -> Vec<TcpStream> {
    let (address, length) = (peer.address.as_ref().unwrap(), HEAVY.to_string());
    let mut held = Vec::new();
    until("the server is full", || {
        held.push(http(
            address,
            "POST /mcp",
            &[("content-length", &length)],
            "",
        ));
        status(peer.post("POST /mcp", PING)) == 503
    });
    held
}

#[test]
fn requests_over_the_limit_in_flight_get_503_until_there_is_room() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    assert!(fill(&peer).len() >= 8);
    until("there is room", || {
        status(peer.post("POST /mcp", PING)) == 200
    });
}

#[test]
fn a_reply_counts_as_in_flight_until_it_is_read() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    let params = json!({"name": "lab__pour", "arguments": {"bytes": HEAVY}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let unread = peer.post("POST /mcp", &call.to_string());
    unread.peek(&mut [0]).unwrap();
    let _held = fill(&peer);
    assert!(whole(unread).len() > HEAVY);
    until("there is room", || {
        status(peer.post("POST /mcp", PING)) == 200
    });
}

#[test]
#[ignore = "waits out the 30 seconds that a request may take"]
fn a_request_that_stalls_is_cut_off() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    let address = peer.address.as_ref().unwrap();
    let mut headless = TcpStream::connect(address).unwrap();
    headless
        .set_read_timeout(Some(crate::process::PATIENCE))
        .unwrap();
    headless.write_all(b"POST /mcp HTTP/1.1\r\n").unwrap();
    assert_eq!(
        status(http(address, "POST /mcp", &[("content-length", "9")], "{")),
        408
    );
    assert_eq!(whole(headless), "");
}

#[test]
fn the_service_mounts_beside_other_routes() {
    for revision in [HANDSHAKE, STATELESS] {
        let mut peer = Peer::greeted(&["--mounted"], revision);
        assert!(whole(peer.post("GET /", "")).ends_with("home"));
        assert_eq!(
            text(
                &peer
                    .converse("lab__wipe", json!({}), &json!({"action": "accept"}))
                    .1
            ),
            "done"
        );
    }
}

#[test]
fn json_only_sends_no_events_and_keeps_no_session() {
    let mut peer = Peer::greeted(&["--http", "--json-only"], HANDSHAKE);
    peer.request(
        "tools/call",
        json!({"name": "lab__steps", "_meta": {"progressToken": 1}}),
    );
    assert!(peer.headers.is_empty() && peer.heard.len() == 2);
}

#[test]
fn a_mounted_service_that_cannot_see_its_peer_needs_authentication() {
    assert_statuses(&["--mounted", "--blind"], &[("host", "localhost:1", 403)]);
}
