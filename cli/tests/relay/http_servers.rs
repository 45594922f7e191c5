//! Servers over HTTP, and what stands before them.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection};
use serde_json::json;
use tokio::net::TcpSocket;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Request, Transport, each_case, soon};
use toolbind_testbed::sandbox::Ran;
use toolbind_testbed::stage::{assert_has, with};

const CALL: &str = "tool call s/look_up";

/// Responds with a status and headers to each request that meets the condition.
fn turn_away(puppet: &Puppet, condition: fn(&Request) -> bool, status: u16, header: &str) {
    let header = header.to_owned();
    puppet.intercepts(move |request| {
        if condition(request) {
            request.respond(status, &[&header], "");
        }
        condition(request)
    });
}

#[test]
fn a_redirect_within_the_origin_is_followed_with_the_entrys_headers() {
    each_case([307, 308], |status| {
        let puppet = Puppet::new();
        turn_away(&puppet, |it| it.path() == "/mcp", status, "location: /mcp/");
        let headers = json!({"headers": {"Authorization": "Bearer sesame"}});
        let gateway = Gateway::of(with(puppet.entry(Transport::Http), headers));
        assert_eq!(gateway.run(CALL).ok(), "ok\n");
        let call = puppet.awaits("tools/call");
        assert_eq!(call.header("authorization"), Some("Bearer sesame"));
    });
}

#[test]
fn neither_a_redirect_nor_an_endpoint_event_leads_to_another_origin() {
    each_case([Transport::Http, Transport::Sse], |transport| {
        let elsewhere = Puppet::new();
        let target = elsewhere.entry(Transport::Http);
        let url = target["url"].as_str().unwrap().to_owned();
        let puppet = Puppet::new();
        puppet.intercepts(move |request| {
            if transport == Transport::Http {
                request.respond(307, &[&format!("location: {url}")], "");
            } else if request.method == "GET" {
                let event = format!("event: endpoint\ndata: {url}\n\n");
                request.respond(200, &["content-type: text/event-stream"], &event);
            } else {
                request.respond(405, &[], "");
            }
            true
        });
        Gateway::of(puppet.entry(transport)).run(CALL).failed();
        for method in ["server/discover", "initialize", "GET"] {
            assert!(elsewhere.got(method).is_empty(), "{method}");
        }
    });
}

#[test]
fn a_firewall_that_wants_a_user_agent_lets_us_in() {
    let puppet = Puppet::new();
    let is_nameless = |request: &Request| request.header("user-agent").is_none();
    turn_away(&puppet, is_nameless, 403, "server: firewall");
    let gateway = Gateway::of(puppet.entry(Transport::Http));
    assert_eq!(gateway.run(CALL).ok(), "ok\n");
}

#[test]
fn a_balancers_cookie_is_sent_back() {
    let puppet = Puppet::new();
    puppet.on("initialize", |request| {
        let result = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "replica", "version": "1"},
        });
        let reply = json!({"jsonrpc": "2.0", "id": request.id, "result": result});
        let cookie = "set-cookie: replica=b; Path=/; HttpOnly";
        let headers = ["content-type: application/json", cookie];
        request.respond(200, &headers, &reply.to_string());
    });
    Gateway::of(puppet.entry(Transport::Http)).run(CALL).ok();
    let call = puppet.awaits("tools/call");
    assert_eq!(call.header("cookie"), Some("replica=b"));
}

#[test]
fn plain_http_needs_no_certificates() {
    let gateway = Gateway::of(Puppet::new().entry(Transport::Http));
    let mut command = gateway.command(CALL);
    command.env("SSL_CERT_FILE", gateway.sandbox().write("empty.pem", ""));
    command.env("SSL_CERT_DIR", gateway.sandbox().path("home"));
    assert_eq!(Ran::of(&mut command).ok(), "ok\n");
}

#[test]
fn a_handshake_follows_whatever_discovery_gets() {
    each_case([200, 202, 204, 400, 403, 404, 405, 500, 501], |status| {
        let puppet = Puppet::new();
        let is_discovery = |request: &Request| request.method == "server/discover";
        turn_away(
            &puppet,
            is_discovery,
            status,
            "content-type: application/json",
        );
        let gateway = Gateway::of(puppet.entry(Transport::Http));
        assert_eq!(gateway.run(CALL).ok(), "ok\n");
    });
}

#[test]
fn the_older_transport_works_with_or_without_its_type() {
    each_case([json!({}), json!({"type": "sse"})], |keys| {
        let puppet = Puppet::new();
        let mut entry = with(puppet.entry(Transport::Sse), keys);
        entry["headers"] = json!({"x-tenant": "blue"});
        assert_eq!(Gateway::of(entry).run(CALL).ok(), "ok\n");
        for method in ["GET", "tools/call"] {
            assert_eq!(puppet.awaits(method).header("x-tenant"), Some("blue"));
        }
    });
}

#[test]
fn an_event_stream_may_hold_comments_empty_events_and_data_on_several_lines() {
    let puppet = Puppet::new();
    puppet.on("tools/call", |request| {
        let id = &request.id;
        let start = format!(r#"{{"jsonrpc":"2.0","id":{id},"#);
        let end = r#""result":{"content":[{"type":"text","text":"ok"}]}}"#;
        let body = format!(": hello\n\nid: 1\ndata:\n\ndata:{start}\r\ndata: {end}\r\n\r\n");
        let headers = ["content-type: text/event-stream; charset=utf-8"];
        request.respond(200, &headers, &body);
    });
    let client = Client::of(puppet.entry(Transport::Http));
    assert_eq!(client.call("s__look_up", "{}").said(), "ok");
}

#[test]
fn a_server_on_loopback_is_reached_without_the_proxy() {
    each_case([Transport::Http, Transport::Sse], |transport| {
        let proxy = Puppet::new();
        proxy.on("tools/call", |request| request.say("through the proxy"));
        let url = proxy.entry(Transport::Http)["url"].take();
        let gateway = Gateway::of(Puppet::new().entry(transport));
        let mut command = gateway.command(CALL);
        for name in ["HTTP_PROXY", "http_proxy", "ALL_PROXY"] {
            command.env(name, url.as_str().unwrap().trim_end_matches("/mcp"));
        }
        command.env_remove("NO_PROXY").env_remove("no_proxy");
        assert_eq!(Ran::of(&mut command).ok(), "ok\n");
    });
}

/// Serves TLS with a certificate that no one trusts, and gives the URL.
fn untrusted_server() -> String {
    let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let certificate = made.cert.der().clone();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[allow(
        deprecated,
        reason = "it is the provider that the product is built with"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.unwrap().with_no_client_auth();
    let config = Arc::new(builder.with_single_cert(vec![certificate], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut connection = ServerConnection::new(config.clone()).unwrap();
            let _ = connection.complete_io(&mut stream);
        }
    });
    url
}

#[test]
fn a_failure_to_connect_names_its_cause() {
    // No other test can take a port that is bound, and it refuses since it does not listen.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed_url = format!("http://{}/mcp", closed.local_addr().unwrap());
    let cases = [(closed_url, "refused"), (untrusted_server(), "certificate")];
    each_case(cases, |(url, cause)| {
        let ran = Gateway::of(json!({"url": url})).run(CALL);
        assert_has(&ran.failed().to_lowercase(), &[cause]);
    });
}

#[test]
fn a_server_without_sessions_is_listed_again_since_it_cannot_announce() {
    let puppet = Puppet::new();
    puppet.on("initialize", |hello| {
        let capabilities = json!({"tools": {"listChanged": true}});
        let result = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities});
        let reply = json!({"jsonrpc": "2.0", "id": hello.id, "result": result});
        hello.respond(200, &["content-type: application/json"], &reply.to_string());
    });
    let client = Client::of(puppet.entry(Transport::Http));
    assert_eq!(client.tools("s__"), ["s__look_up"]);
    puppet.lists(json!([{"name": "new", "inputSchema": {"type": "object"}}]));
    soon("it is listed", || client.tools("s__") == ["s__new"]);
}

#[test]
fn the_first_call_waits_for_the_stream_on_which_its_question_may_come() {
    let puppet = Puppet::new();
    let is_open = Arc::new(AtomicBool::new(false));
    let opening = is_open.clone();
    puppet.intercepts(move |request| {
        if request.method == "GET" {
            std::thread::sleep(Duration::from_millis(100));
            opening.store(true, Ordering::SeqCst);
        }
        false
    });
    puppet.on("tools/call", move |call| {
        call.say(&is_open.load(Ordering::SeqCst).to_string());
    });
    let gateway = Gateway::of(puppet.entry(Transport::Http));
    assert_eq!(gateway.run(CALL).ok().trim(), "true");
}
