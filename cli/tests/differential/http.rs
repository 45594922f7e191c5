//! The everything server on its two HTTP transports, behind the gateway.

use std::fs::File;
use std::net::SocketAddr;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, eventually, with};

use crate::client::{Client, Generation};
use crate::comparison::assert_alike;
use crate::programs::{direct, entry, project, toolbind};

struct HttpServer {
    child: Child,
    port: u16,
}

impl HttpServer {
    /// Port 0 is any free one.
    fn start(sandbox: &Sandbox, transport: &str, port: u16) -> Self {
        let mut command = direct(sandbox, &entry(sandbox, "everything"));
        command.arg(transport).env("PORT", port.to_string());
        command.stdout(File::create(sandbox.path("stdout")).unwrap());
        let child = command.stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { child, port };
        eventually("the server listens", || {
            let stdout = sandbox.read("stdout");
            let Some(address) = stdout.lines().find_map(|it| it.strip_prefix("bound ")) else {
                return false;
            };
            let address: SocketAddr = address.parse().unwrap();
            assert!(address.ip().is_loopback());
            server.port = address.port();
            true
        });
        server
    }

    /// A client of a gateway whose entry for this server has `keys` besides the URL.
    fn gateway(&self, sandbox: &Sandbox, path: &str, keys: Value) -> Client {
        let url = format!("http://127.0.0.1:{}{path}", self.port);
        let servers = json!({"everything": with(json!({"url": url}), keys)});
        let serve = toolbind(sandbox, &["serve"], servers);
        Client::start(serve, Generation::Handshake)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn assert_answers_as_on_stdio(transport: &str, path: &str, keys: Value) {
    let sandbox = project();
    let server = HttpServer::start(&sandbox, transport, 0);
    let on_stdio = direct(&sandbox, &entry(&sandbox, "everything"));
    let direct = Client::start(on_stdio, Generation::Handshake);
    let gateway = server.gateway(&sandbox, path, keys);
    assert_alike("everything", direct, gateway, "everything__");
}

fn assert_calls_go_on_after_a_restart(transport: &str, path: &str) {
    let sandbox = project();
    let server = HttpServer::start(&sandbox, transport, 0);
    let mut gateway = server.gateway(&sandbox, path, json!({}));
    let mut assert_echoes = |message| {
        let reply = gateway.call("everything__echo", json!({"message": message}));
        assert_has(&reply.text, &[&format!("Echo: {message}")]);
    };
    assert_echoes("before");

    let port = server.port;
    drop(server);
    let _server = HttpServer::start(&sandbox, transport, port);
    assert_echoes("after");
    assert_echoes("later");
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_server_on_streamable_http_answers_as_on_stdio() {
    assert_answers_as_on_stdio("streamableHttp", "/mcp", json!({}));
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_server_on_sse_answers_as_on_stdio() {
    assert_answers_as_on_stdio("sse", "/sse", json!({"type": "sse"}));
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn a_server_on_sse_needs_no_type_in_its_entry() {
    assert_answers_as_on_stdio("sse", "/sse", json!({}));
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn calls_go_on_after_a_server_on_streamable_http_restarts() {
    assert_calls_go_on_after_a_restart("streamableHttp", "/mcp");
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn calls_go_on_after_a_server_on_sse_restarts() {
    assert_calls_go_on_after_a_restart("sse", "/sse");
}
