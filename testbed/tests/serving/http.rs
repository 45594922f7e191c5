//! What is particular to HTTP: who gets in, limits, sessions and mounting.

use std::io::{ErrorKind, Write};
use std::net::TcpStream;

use serde_json::json;
use toolbind::server::{Http, Server};
use toolbind_testbed::remote::client::Client;
use toolbind_testbed::stage::eventually;

use crate::peer::{HANDSHAKE, Peer, STATELESS, text};
use crate::process::PATIENCE;
use crate::raw_http::{self, await_response, read_response, status};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn ping_status(peer: &Peer) -> u16 {
    status(peer.http("POST /mcp", PING))
}

/// Each case is a header's name and value, and the status of a ping that has this header.
fn assert_statuses(flags: &[&str], cases: &[(&str, &str, u16)]) {
    let peer = Peer::new(flags, HANDSHAKE);
    let address = peer.address.as_ref().unwrap();
    for &(name, value, expected) in cases {
        let stream = raw_http::send(address, "POST /mcp", &[(name, value)], PING);
        assert_eq!(status(stream), expected, "{name}: {value}");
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
    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
    assert!(error.to_string().contains("TOOLBIND_TOKEN"));
}

#[test]
fn the_hook_names_the_caller_whose_session_is_theirs_until_they_end_it() {
    let mut peer = Peer::new(&["--http", "--users"], HANDSHAKE);
    assert_eq!(ping_status(&peer), 401);
    peer.headers.insert("x-user", "ann".into());
    peer.greet();
    let reply = peer.call("lab__whoami", json!({}));
    assert_eq!(text(&reply), "ann");

    peer.headers.insert("x-user", "bob".into());
    assert_eq!(ping_status(&peer), 404);

    peer.headers.insert("x-user", "ann".into());
    assert_eq!(status(peer.http("DELETE /mcp", PING)), 204);
    assert_eq!(ping_status(&peer), 404);
}

#[test]
fn stateless_headers_must_agree_with_the_body() {
    let mut peer = Peer::new(&["--http"], STATELESS);
    for (name, value) in [
        ("mcp-name", "lab__echo"),
        ("mcp-method", "tools/list"),
        ("mcp-protocol-version", HANDSHAKE),
    ] {
        peer.headers.clear();
        peer.headers.insert(name, value.into());
        let reply = peer.call("lab__whoami", json!({}));
        assert_eq!(reply["error"]["code"], -32020);
    }
}

/// Eight bodies of this size leave less room than a ninth needs.
const HEAVY: usize = 120 << 18;

/// Begins a request, and sends only this much of its body.
fn stall(peer: &Peer, declared: usize, sent: usize) -> TcpStream {
    let address = peer.address.as_ref().unwrap();
    let length = declared.to_string();
    raw_http::send(
        address,
        "POST /mcp",
        &[("content-length", &length)],
        &" ".repeat(sent),
    )
}

/// The status of a ping that is padded to this size, or `None` if the server hung up early.
fn padded_ping_status(peer: &Peer, bytes: usize) -> Option<u16> {
    let mut stream = stall(peer, bytes + PING.len(), 0);
    stream
        .write_all((" ".repeat(bytes) + PING).as_bytes())
        .ok()?;
    let response = std::io::read_to_string(stream).ok()?;
    response["HTTP/1.0 ".len()..][..3].parse().ok()
}

#[test]
fn large_requests_take_room_as_they_arrive_and_never_that_of_small_ones() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    let _only_declared: Vec<_> = (0..16).map(|_| stall(&peer, HEAVY, 0)).collect();
    assert_eq!(padded_ping_status(&peer, HEAVY), Some(200));

    let held: Vec<_> = (0..8).map(|_| stall(&peer, HEAVY + 1, HEAVY)).collect();
    assert_ne!(padded_ping_status(&peer, HEAVY), Some(200));
    assert_eq!(ping_status(&peer), 200);
    drop(held);
    eventually("there is room", || {
        padded_ping_status(&peer, HEAVY) == Some(200)
    });
}

#[test]
fn slow_readers_of_large_replies_keep_no_one_out() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    let params = json!({"name": "lab__pour", "arguments": {"bytes": 16 << 20}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut unread = Vec::new();
    for _ in 0..24 {
        unread.push(peer.http("POST /mcp", &call.to_string()));
        await_response(&unread[unread.len() - 1]);
        assert_eq!(ping_status(&peer), 200);
    }
    let read_at_once = read_response(peer.http("POST /mcp", &call.to_string()));
    assert!(read_at_once.len() > 16 << 20);
}

#[tokio::test]
async fn without_authentication_or_leave_to_do_without_nothing_is_served() {
    let server = || Server::new(toolbind::Builder::default().build().unwrap());
    let loopback = ([127, 0, 0, 1], 0).into();
    let refusal = |http: Http| http.bind(loopback).unwrap_err().to_string();
    assert!(refusal(server().http()).contains("Http::no_auth"));
    assert!(refusal(server().http().token(" ")).contains("empty"));

    let listener = tokio::net::TcpListener::bind(loopback).await.unwrap();
    let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()));
    let app = axum::Router::new().route_service("/mcp", server().http().into_service());
    let app = app.into_make_service_with_connect_info::<std::net::SocketAddr>();
    tokio::spawn(axum::serve(listener, app).into_future());
    assert_eq!(client.send("tools/list", json!({})).await.status(), 401);
}

#[test]
#[ignore = "waits out the 30 seconds that a request may take"]
fn a_request_that_stalls_is_cut_off() {
    let peer = Peer::new(&["--http"], HANDSHAKE);
    let address = peer.address.as_ref().unwrap();
    let mut half_a_head = TcpStream::connect(address).unwrap();
    half_a_head.set_read_timeout(Some(PATIENCE)).unwrap();
    half_a_head.write_all(b"POST /mcp HTTP/1.1\r\n").unwrap();
    let half_a_body = raw_http::send(address, "POST /mcp", &[("content-length", "9")], "{");
    assert_eq!(status(half_a_body), 408);
    assert_eq!(read_response(half_a_head), "");
}

#[test]
fn the_service_mounts_beside_other_routes() {
    for revision in [HANDSHAKE, STATELESS] {
        let mut peer = Peer::greeted(&["--mounted"], revision);
        let home = read_response(peer.http("GET /", ""));
        assert!(home.ends_with("home"));
        let call = peer.converse("lab__wipe", json!({}), &json!({"action": "accept"}));
        assert_eq!(text(&call.reply), "done");
    }
}

#[test]
fn json_only_sends_no_events_and_keeps_no_session() {
    let mut peer = Peer::greeted(&["--http", "--json-only"], HANDSHAKE);
    let params = json!({"name": "lab__steps", "_meta": {"progressToken": 1}});
    peer.request("tools/call", params);
    assert!(peer.headers.is_empty());
    // Only the replies to the greeting and to the call.
    assert_eq!(peer.heard.len(), 2);
}

#[test]
fn a_mounted_service_that_cannot_see_its_peer_needs_authentication() {
    assert_statuses(&["--mounted", "--blind"], &[("host", "localhost:1", 403)]);
}
