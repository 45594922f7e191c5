//! Servers that are stopped, reconnected or reloaded while the host runs.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::bridge::Status;
use toolbind::{BoxFuture, Client, Context, Host, Question};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::scripted::TOOLS;
use toolbind_testbed::stage::{assert_has, call, eventually, tools};

fn host_with_two_servers(sandbox: &Sandbox) -> Host {
    sandbox.configure(json!({
        "kept": sandbox.script("kept", ""),
        "old": sandbox.script("old", ""),
    }));
    sandbox.host()
}

/// Checks that the host has just these servers, each connected and with all its tools.
#[track_caller]
fn assert_connected(host: &Host, names: &[&str]) {
    let reports = host.bridge().list();
    let listed: Vec<_> = reports.iter().map(|report| &report.name).collect();
    assert_eq!(listed, names);
    for report in &reports {
        assert_eq!(report.status, Status::Connected, "{report:?}");
        assert_eq!(report.tools, Some(TOOLS.len()), "{report:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reconnect_waits_for_confirmation() {
    let sandbox = Sandbox::new();
    let host = host_with_two_servers(&sandbox);
    let bridge = host.bridge();
    let unstarted = &bridge.list()[0];
    assert_eq!(unstarted.name, "kept");
    assert_eq!(unstarted.status, Status::Idle);
    assert_eq!(unstarted.tools, None);
    bridge.discover().await;

    for (answer, starts) in [(false, 1), (true, 2)] {
        let has_reconnected = bridge.reconnect("kept", async |_| answer).await.unwrap();
        assert_eq!(has_reconnected, answer);
        assert_eq!(sandbox.starts("kept"), starts);
        assert_eq!(sandbox.running("kept"), 1);
    }
    let error = bridge.reconnect("kep", async |_| true).await.unwrap_err();
    assert_has(&error.to_string(), &["`kept`"]);
    assert_connected(&host, &["kept", "old"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reload_follows_the_file_also_after_a_reconnect() {
    let sandbox = Sandbox::new();
    let host = host_with_two_servers(&sandbox);
    let bridge = host.bridge();
    bridge.discover().await;
    bridge.reconnect("kept", async |_| true).await.unwrap();

    sandbox.write(USER_CONFIG, "{");
    assert!(host.reload().await.is_err());
    assert_connected(&host, &["kept", "old"]);

    // An agent in mid-turn holds the old tools.
    let _old_catalog = host.registry().catalog();
    let config = json!({
        "mcpServers": {"kept": sandbox.script("kept", ""), "new": sandbox.script("new", "")},
        "permissions": {"deny": ["new/crash"]},
    });
    sandbox.write(USER_CONFIG, config);
    assert_eq!(host.reload().await.unwrap(), []);
    let result = host.registry().call("new/crash", "").await;
    assert_has(&result.text(), &["denied"]);
    assert_connected(&host, &["kept", "new"]);
    assert_eq!(sandbox.running("kept"), 1);
    assert_eq!(sandbox.running("old"), 0);
    assert_eq!(sandbox.running("new"), 1);
    assert_eq!(sandbox.starts("kept"), 3);
    assert!(tools(&host, "old").is_empty());
}

/// Reloads the host before it approves a call.
struct Reloader(Arc<Host>);

impl Client for Reloader {
    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async {
            assert_eq!(self.0.reload().await.unwrap(), []);
            Ok(json!({"action": "accept"}))
        })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_obeys_a_config_that_was_reloaded_during_its_approval() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", "")});
    let unchanged = json!({"mcpServers": servers});
    let denying = json!({"mcpServers": servers, "permissions": {"deny": ["s/echo"]}});
    let emptied = json!({"mcpServers": {}});
    for (reloaded, expected) in [
        (unchanged, "echo {}"),
        (denying, "is denied"),
        (emptied, "is no longer available"),
    ] {
        sandbox.configure(servers.clone());
        let host = Arc::new(sandbox.host());
        sandbox.write(USER_CONFIG, reloaded);
        let context = Context::default().with_client(Arc::new(Reloader(host.clone())));
        let result = host.registry().call_with("s/echo", "{}", context).await;
        assert_has(&result.text(), &[expected]);
    }
    assert_eq!(sandbox.events("s", "tools/call").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_waits_for_the_start_keeps_its_server_from_being_stopped() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    let bridge = host.bridge();
    bridge.discover().await;
    bridge.stop_idle().await;
    assert_eq!(sandbox.running("s"), 0);

    let calling = call(&host, "s/echo", json!({}));
    // `eventually` blocks this task, so the call cannot go on before `stop_idle` begins.
    let stopping = async {
        eventually("the start", || bridge.list()[0].status == Status::Connected);
        bridge.stop_idle().await;
    };
    let (result, ()) = tokio::join!(biased; calling, stopping);
    assert_eq!(result.text(), "echo {}");
}
