//! A server that fails comes back, and no call runs twice.

use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use toolbind_testbed::oauth_provider::Provider;
use toolbind_testbed::raw::{Client, Gateway, Puppet, Request, Transport, Way, each_case, soon};
use toolbind_testbed::remote::gateway::{REGISTER, configured, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS};
use toolbind_testbed::stage::{assert_has, with};

use crate::furnished::{NOTE, furnish, sha256};

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

fn session(request: &Request) -> Option<String> {
    request.header("mcp-session-id").map(String::from)
}

#[test]
fn a_session_that_the_server_has_forgotten_is_replaced() {
    each_case([400, 404], |status| {
        let puppet = Puppet::new();
        let client = Client::of(puppet.entry(Transport::Http));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        let forgotten = session(&puppet.awaits("tools/call"));
        puppet.intercepts(move |request| {
            if session(request) != forgotten {
                return false;
            }
            let message = "Bad Request: No valid session ID provided";
            let error = json!({"code": -32000, "message": message});
            let body = json!({"jsonrpc": "2.0", "error": error, "id": request.id});
            request.respond(
                status,
                &["content-type: application/json"],
                &body.to_string(),
            );
            true
        });
        // The call that finds out may fail.
        client.call("s__look_up", "{}");
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
    });
}

#[test]
fn a_busy_server_fails_one_call_and_keeps_its_session() {
    each_case([429, 502], |status| {
        let puppet = Puppet::new();
        puppet.on("tools/call", move |call| {
            call.respond(status, &["retry-after: 17"], "busy");
        });
        let client = Client::of(puppet.entry(Transport::Http));
        let reply = client.call("s__look_up", "{}");
        assert_has(reply.failure(), &[&status.to_string(), "17"]);
        puppet.on("tools/call", |call| call.say("ok"));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        let calls = puppet.got("tools/call");
        assert_eq!(calls.len(), 2);
        assert_eq!(session(&calls[0]), session(&calls[1]));
    });
}

#[test]
fn a_call_whose_connection_breaks_fails_and_is_not_repeated() {
    each_case(Transport::ALL, |transport| {
        let puppet = Puppet::new();
        puppet.on("tools/call", Request::hang_up);
        let client = Client::of(puppet.entry(transport));
        assert!(client.call("s__look_up", "{}").has_failed());
        puppet.on("tools/call", |call| call.say("ok"));
        assert_eq!(client.call("s__look_up", "{}").said(), "ok");
        assert_eq!(puppet.got("tools/call").len(), 2);
    });
}

#[test]
fn a_subscription_is_renewed_when_its_server_starts_again() {
    let puppet = furnish(Puppet::new());
    let client = Client::of(puppet.entry(Transport::Stdio));
    client.request("resources/subscribe", json!({"uri": NOTE}));
    puppet.awaits("resources/subscribe").hang_up();
    soon("it is renewed", || {
        client.call("s__look_up", "{}");
        puppet.got("resources/subscribe").len() > 1
    });
    let may_have_changed = client.hears("notifications/resources/updated");
    assert_eq!(may_have_changed.at("/params/uri"), NOTE);
}

#[test]
fn a_server_that_was_down_at_the_start_is_tried_again_and_announced() {
    each_case([Transport::Stdio, Transport::Http], |transport| {
        let puppet = Puppet::new();
        puppet.intercepts(|request| {
            request.hang_up();
            true
        });
        let client = Client::of(puppet.entry(transport));
        assert!(client.tools("s__").is_empty());
        let earlier = client.heard(TOOLS_CHANGED).len();
        puppet.intercepts(|_| false);
        soon("it is announced", || {
            client.heard(TOOLS_CHANGED).len() > earlier
        });
        soon("it is listed", || client.tools("s__") == ["s__look_up"]);
    });
}

#[test]
fn a_frozen_server_is_started_again() {
    let puppet = Puppet::new();
    let entry = with(puppet.entry(Transport::Stdio), json!({"timeoutMs": 500}));
    let client = Client::of(entry);
    assert_eq!(client.tools("s__"), ["s__look_up"]);
    let starts = puppet.starts();
    let same = puppet.clone();
    puppet.intercepts(move |_| same.starts() == starts);
    assert!(client.call("s__look_up", "{}").has_failed());
    soon("a call works", || {
        !client.call("s__look_up", "{}").has_failed()
    });
    soon("the frozen process ends", || puppet.running() == 1);
}

#[test]
fn a_server_that_is_only_slow_keeps_running() {
    let puppet = Puppet::new();
    puppet.holds("tools/call");
    let entry = with(puppet.entry(Transport::Stdio), json!({"timeoutMs": 1000}));
    let client = Client::of(entry);
    for _ in 0..2 {
        assert!(client.call("s__look_up", "{}").has_failed());
    }
    assert_eq!(puppet.starts(), 1);
    assert_eq!(puppet.running(), 1);
}

#[test]
fn a_list_that_has_expired_is_fetched_again() {
    let puppet = Puppet::stateless();
    puppet.greets(json!({"capabilities": {"tools": {}}}));
    let list = |name: &str| {
        let tool = json!({"name": name, "inputSchema": {"type": "object"}});
        puppet.answers("tools/list", json!({"tools": [tool], "ttlMs": 500}));
    };
    list("old");
    let client = Client::of(puppet.entry(Transport::Http));
    assert_eq!(client.tools("s__"), ["s__old"]);
    let earlier = client.heard(TOOLS_CHANGED).len();
    list("new");
    soon("the list is new", || client.tools("s__") == ["s__new"]);
    soon("it is announced", || {
        client.heard(TOOLS_CHANGED).len() > earlier
    });
}

#[test]
fn a_stream_that_closes_at_once_is_opened_again_with_pauses() {
    let puppet = Puppet::new();
    puppet.intercepts(|request| {
        if request.method == "GET" {
            request.respond(200, &["content-type: text/event-stream"], "");
        }
        request.method == "GET"
    });
    let client = Client::of(puppet.entry(Transport::Http));
    soon("it is opened again", || puppet.got("GET").len() > 1);
    std::thread::sleep(Duration::from_secs(1));
    let streams = puppet.got("GET").len();
    assert!(streams < 15, "{streams}");
    assert_eq!(client.call("s__look_up", "{}").said(), "ok");
}

#[test]
fn a_server_that_only_says_to_come_back_is_asked_again_with_pauses() {
    let puppet = Puppet::stateless();
    let start = OnceLock::new();
    puppet.on("tools/call", move |call| {
        if start.get_or_init(Instant::now).elapsed() < Duration::from_secs(1) {
            call.answer(json!({"resultType": "input_required", "requestState": "working"}));
        } else {
            call.say("done");
        }
    });
    let client = Client::of(puppet.entry(Transport::Stdio));
    assert_eq!(client.call("s__look_up", "{}").said(), "done");
    let calls = puppet.got("tools/call").len();
    assert!(calls < 15, "{calls}");
}

/// Stores the provider's first pair of tokens, as a login just now would have.
fn sign_in(gateway: &Gateway, provider: &Provider) {
    provider.change(|state| state.issued = 1);
    let origin = provider.url.trim_end_matches("/mcp");
    let text = include_str!("../released/stored/token.json").replace("ORIGIN", origin);
    let mut file: Value = text.parse().unwrap();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    file["credentials"]["token_received_at"] = now.into();
    let name = sha256(&provider.url);
    let path = format!("home/.local/share/toolbind/tokens/{name}.json");
    gateway.sandbox().write(&path, file);
}

#[test]
fn processes_whose_token_is_refused_together_refresh_it_once() {
    let provider = Provider::start();
    let gateway = Gateway::of(json!({"url": provider.url}));
    sign_in(&gateway, &provider);
    let mut clients = Vec::new();
    for _ in 0..12 {
        let client = Client::new(&gateway, Way::Stdio);
        assert_eq!(client.call("s__hello", "{}").said(), "hello");
        clients.push(client);
    }
    provider.change(|state| state.is_access_revoked = true);
    each_case(0..clients.len(), |index| {
        assert_eq!(clients[index].call("s__hello", "{}").said(), "hello");
    });
    assert_eq!(provider.issued(), 2);
}

#[tokio::test]
async fn no_call_fails_while_a_remote_plugin_registers_again() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    host.client.comes_to_list("demo__", TOOLS).await;

    let mut callers = tokio::task::JoinSet::new();
    for _ in 0..4 {
        let client = host.client.clone();
        // Long arguments leave time for a registration between finding the tool and calling it.
        let params = json!({"name": "demo__whoami", "arguments": {"filler": vec![0; 10_000]}});
        callers.spawn(async move {
            for _ in 0..15 {
                let response = client.send("tools/call", params.clone()).await;
                assert_has(&response.text().await.unwrap(), &["nobody"]);
            }
        });
    }
    let plugin = host.client.posing_as(ID, SECRET);
    let mut body = json!({"name": "Demo", "path": "/mcp", "expose_external": true});
    for version in 0..100 {
        body["version"] = version.to_string().into();
        let response = plugin.post(REGISTER, body.to_string()).await.unwrap();
        assert_eq!(response.status(), 200);
        tokio::time::sleep(Duration::from_millis(version % 20)).await;
    }
    callers.join_all().await;
}
