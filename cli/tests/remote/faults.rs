//! Either side hangs or dies.

use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use toolbind::remote::Trust;

use toolbind_testbed::remote::gateway::{REGISTER, REGISTRATIONS, configured, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS};

#[tokio::test]
async fn a_plugin_that_hangs_or_dies_fails_only_its_own_calls() {
    let [healthy, slow, dying] = [ID, "slow", "dying"].map(Service::start);
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (mut slow_entry, mut mute_entry) = (slow.entry("slow"), slow.entry("mute"));
    slow_entry["timeoutMs"] = 1500.into();
    mute_entry["url"] = format!("http://{}", mute.local_addr().unwrap()).into();
    let sandbox = configured(json!({
        ID: healthy.entry("demo"), "slow": slow_entry, "dying": dying.entry("dying"), "mute": mute_entry,
    }));
    let host = serve(&sandbox).await;
    let client = &host.client;
    for service in [&Service::start("mute"), &healthy, &slow, &dying] {
        service.join(client).await;
    }
    client.comes_to_list("slow__", TOOLS).await;

    let (overdue, meanwhile) = tokio::join!(client.call("slow__hang"), async {
        slow.comes_to_hang().await;
        client.call("demo__whoami").await
    });
    assert_eq!(
        overdue,
        "the server `slow` did not answer within 1.5s (`timeoutMs`)"
    );
    assert_eq!(meanwhile, "nobody");

    let address = dying.client.base_url.replace("http://", "");
    let (cut_off, ()) = tokio::join!(client.call("dying__hang"), async move {
        dying.comes_to_hang().await;
        drop(dying);
    });
    assert!(
        cut_off.contains("`dying` failed during the call, which may have run"),
        "{cut_off}"
    );
    assert_eq!(client.call("demo__whoami").await, "nobody");
    let _again = Service::at(&address, "dying", Trust::Secret(SECRET.into()));
    assert_eq!(client.call("dying__whoami").await, "nobody");
}

#[tokio::test]
async fn every_acknowledged_registration_survives_kill_9() {
    let (service, ids) = (Service::start(ID), ["a", "b", "c", "d"]);
    let entry = json!({"url": service.client.base_url, "secret": SECRET});
    let sandbox = configured(ids.into_iter().map(|id| (id, entry.clone())).collect());
    for round in 0..8 {
        // Two replicas write the one file.
        let hosts = [serve(&sandbox).await, serve(&sandbox).await];
        let (acknowledged, mut acknowledgements) = tokio::sync::mpsc::unbounded_channel();
        let writers = ids.into_iter().zip(hosts.iter().cycle()).map(|(id, host)| {
            let (client, acknowledged) = (host.client.posing_as(id, SECRET), acknowledged.clone());
            async move {
                for version in round * 1_000_000_u64.. {
                    let body = json!({"name": id, "path": "/mcp", "version": version.to_string()});
                    let Ok(response) = client.post(REGISTER, body.to_string()).await else {
                        return (id, version);
                    };
                    assert_eq!(response.status(), 200);
                    acknowledged.send(id).unwrap();
                }
                unreachable!()
            }
        });
        let (writers, mut waiting) = (writers.collect::<JoinSet<_>>(), ids.to_vec());
        drop(acknowledged);
        while !waiting.is_empty() {
            let id = acknowledgements.recv().await.unwrap();
            waiting.retain(|other| *other != id);
        }
        tokio::time::sleep(Duration::from_millis(round * 3)).await;
        drop(hosts);
        let stored: Value = sandbox.read(REGISTRATIONS).parse().unwrap();
        for (id, unanswered) in writers.join_all().await {
            let kept = stored["plugins"][id]["plugin"]["version"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
            assert!(
                (unanswered - 1..=unanswered).contains(&kept),
                "{id}: {kept}, {unanswered}"
            );
        }
    }
}

#[tokio::test]
async fn registrations_of_a_later_format_are_never_overwritten() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let (host, later) = (serve(&sandbox).await, r#"{"version": 2, "plugins": {}}"#);
    sandbox.write(REGISTRATIONS, later);
    let body = json!({"name": "Demo", "path": "/mcp"}).to_string();
    let response = host
        .client
        .posing_as(ID, SECRET)
        .post(REGISTER, body)
        .await
        .unwrap();
    assert_eq!(
        (response.status().as_u16(), &*sandbox.read(REGISTRATIONS)),
        (500, later)
    );
    host.comes_to_log("its `version` is 2").await;
}

#[tokio::test]
async fn the_admin_hears_why_a_registration_cannot_be_stored() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    // File modes would not stop a test that runs as root.
    symlink("nowhere", sandbox.path("project/unmounted")).unwrap();
    symlink("unmounted/registrations", sandbox.path(REGISTRATIONS)).unwrap();
    let host = serve(&sandbox).await;
    let body = json!({"name": "Demo", "path": "/mcp"}).to_string();
    let response = host
        .client
        .posing_as(ID, SECRET)
        .post(REGISTER, body)
        .await
        .unwrap();
    assert_eq!(response.status(), 500);
    host.comes_to_log("cannot write").await;
}
