//! Either side hangs or dies.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::Duration;

use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use toolbind::remote::Trust;
use toolbind_testbed::remote::client::Client;
use toolbind_testbed::remote::gateway::{Listening, REGISTER, REGISTRATIONS, configured, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS};
use toolbind_testbed::stage::{assert_has, with};

#[tokio::test]
async fn a_plugin_that_hangs_or_dies_fails_only_its_own_calls() {
    let healthy = Service::start(ID);
    let slow = Service::start("slow");
    let dying = Service::start("dying");
    // The host will look for the plugin `mute` at a port that never answers.
    let mute_port = TcpListener::bind("127.0.0.1:0").unwrap();
    let mute_url = format!("http://{}", mute_port.local_addr().unwrap());
    let sandbox = configured(json!({
        ID: healthy.entry("demo"),
        "slow": with(slow.entry("slow"), json!({"timeoutMs": 1500})),
        "dying": dying.entry("dying"),
        "mute": with(slow.entry("mute"), json!({"url": mute_url})),
    }));
    let host = serve(&sandbox).await;
    let client = &host.client;
    for service in [&Service::start("mute"), &healthy, &slow, &dying] {
        service.join(client).await;
    }
    client.comes_to_list("slow__", TOOLS).await;

    let call_meanwhile = async {
        slow.comes_to_hang().await;
        client.call("demo__whoami").await
    };
    let (overdue, meanwhile) = tokio::join!(client.call("slow__hang"), call_meanwhile);
    let expected = "the server `slow` did not answer within 1.5s (`timeoutMs`)";
    assert_eq!(overdue, expected);
    assert_eq!(meanwhile, "nobody");

    let address = dying.client.base_url.replace("http://", "");
    let die_in_the_call = async move {
        dying.comes_to_hang().await;
        drop(dying);
    };
    let (cut_off, ()) = tokio::join!(client.call("dying__hang"), die_in_the_call);
    let expected = "`dying` failed during the call, which may have run";
    assert_has(&cut_off, &[expected]);
    assert_eq!(client.call("demo__whoami").await, "nobody");
    let _again = Service::at(&address, "dying", Trust::Secret(SECRET.into()));
    assert_eq!(client.call("dying__whoami").await, "nobody");
}

/// Registers one version after another, and sends `id` each time that the host acknowledges one.
/// When the host is gone, it gives `id` and the version that got no answer.
async fn register_until_the_host_dies(
    client: Client,
    id: &'static str,
    mut version: u64,
    acknowledged: UnboundedSender<&'static str>,
) -> (&'static str, u64) {
    loop {
        let body = json!({"name": id, "path": "/mcp", "version": version.to_string()});
        let Ok(response) = client.post(REGISTER, body.to_string()).await else {
            return (id, version);
        };
        assert_eq!(response.status(), 200);
        acknowledged.send(id).unwrap();
        version += 1;
    }
}

#[tokio::test]
async fn every_acknowledged_registration_survives_kill_9() {
    let service = Service::start(ID);
    let ids = ["a", "b", "c", "d"];
    let entry = json!({"url": service.client.base_url, "secret": SECRET});
    let sandbox = configured(ids.into_iter().map(|id| (id, entry.clone())).collect());
    for round in 0..8 {
        // Two replicas write the one file.
        let hosts = [serve(&sandbox).await, serve(&sandbox).await];
        let (sender, mut acknowledged) = unbounded_channel();
        let mut writers = JoinSet::new();
        for (id, host) in ids.into_iter().zip(hosts.iter().cycle()) {
            let client = host.client.posing_as(id, SECRET);
            let first_version = round * 1_000_000;
            let writer = register_until_the_host_dies(client, id, first_version, sender.clone());
            writers.spawn(writer);
        }
        drop(sender);

        let mut registered = BTreeSet::new();
        while registered.len() < ids.len() {
            registered.insert(acknowledged.recv().await.unwrap());
        }
        // Each round kills the hosts at another moment.
        tokio::time::sleep(Duration::from_millis(round * 3)).await;
        drop(hosts);

        let stored: Value = sandbox.read(REGISTRATIONS).parse().unwrap();
        for (id, unanswered) in writers.join_all().await {
            let kept = stored["plugins"][id]["plugin"]["version"].as_str().unwrap();
            let kept: u64 = kept.parse().unwrap();
            let allowed = [unanswered - 1, unanswered];
            assert!(allowed.contains(&kept), "{id}: {kept}, {unanswered}");
        }
    }
}

async fn status_of_registering(host: &Listening) -> StatusCode {
    let plugin = host.client.posing_as(ID, SECRET);
    let body = json!({"name": "Demo", "path": "/mcp"});
    let response = plugin.post(REGISTER, body.to_string()).await.unwrap();
    response.status()
}

#[tokio::test]
async fn registrations_of_a_later_format_are_never_overwritten() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    let later = r#"{"version": 2, "plugins": {}}"#;
    sandbox.write(REGISTRATIONS, later);
    assert_eq!(status_of_registering(&host).await, 500);
    assert_eq!(sandbox.read(REGISTRATIONS), later);
    host.comes_to_log("its `version` is 2").await;
}

#[tokio::test]
async fn the_admin_hears_why_a_registration_cannot_be_stored() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    // File modes would not stop a test that runs as root.
    std::fs::create_dir(sandbox.path("project/.toolbind-draft")).unwrap();
    let host = serve(&sandbox).await;
    assert_eq!(status_of_registering(&host).await, 500);
    host.comes_to_log("cannot write").await;
}
