//! Two replicas behind HAProxy, with the config that `docs/deployment.md` prints.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use toolbind_testbed::remote::client::{Client, eventually};
use toolbind_testbed::remote::gateway::{Listening, Process, configured, serve_command};
use toolbind_testbed::remote::service::{ID, Service, TOOLS};

/// Which replica answered, and the result.
async fn call(client: &Client, params: Value) -> (String, Value) {
    let response = client.send("tools/call", params).await;
    assert_eq!(response.status(), 200);
    let replica = response.headers()["x-replica"].to_str().unwrap().to_owned();
    (
        replica,
        response.json::<Value>().await.unwrap()["result"].take(),
    )
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs HAProxy"]
async fn replicas_share_questions_and_plugins_and_one_stops_without_losing_a_call() {
    let service = Service::start(ID);
    let mut entry = service.entry("demo");
    entry["tools"]["confirm"]["policy"] = "ask".into();
    let sandbox = configured(json!({ID: entry}));
    let secrets = [
        ("TOOLBIND_SIGNING_KEY", "a key that both replicas have"),
        ("TOOLBIND_TOKEN", "a-token"),
    ];
    let start = async || Listening::start(&sandbox, serve_command(&sandbox).envs(secrets)).await;
    let mut replicas = [start().await, start().await];

    let front = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let page = include_str!("../../../docs/deployment.md");
    let config = page
        .split("```haproxy\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let address = |replica: &Listening| replica.client.base_url.replace("http://", "");
    let config = config
        .replace("127.0.0.1:8080", &front)
        .replace("127.0.0.1:8081", &address(&replicas[0]))
        .replace("127.0.0.1:8082", &address(&replicas[1]));
    let config = sandbox.write("haproxy.cfg", config);
    let _haproxy = Process(
        sandbox
            .program("haproxy")
            .args(["-db", "-f"])
            .arg(config)
            .spawn()
            .unwrap(),
    );
    eventually("HAProxy listens", async || {
        TcpStream::connect(&front).await.is_ok()
    })
    .await;
    let client = Client::new(&format!("http://{front}")).with("authorization", "Bearer a-token");

    service.join(&client).await;
    for replica in &replicas {
        replica
            .client
            .with("authorization", "Bearer a-token")
            .comes_to_list("demo__", TOOLS)
            .await;
    }

    // The host asks for approval, and then the plugin asks for a word.
    let (mut params, mut route) = (json!({"name": "demo__confirm"}), Vec::new());
    let finished = loop {
        let (replica, result) = call(&client, params.clone()).await;
        route.push(replica);
        let Some(questions) = result["inputRequests"].as_object() else {
            break result;
        };
        let answer = json!({"action": "accept", "content": {"word": "tea"}});
        params["inputResponses"] = questions.keys().map(|key| (key, answer.clone())).collect();
        params["requestState"] = result["requestState"].clone();
        assert!(route.len() < 3, "{result}");
    };
    assert_eq!(finished["content"][0]["text"], r#"you said "tea""#);
    assert!(
        route.len() == 3 && route[0] != route[1] && route[1] != route[2],
        "{route:?}"
    );

    let is_over = Arc::new(AtomicBool::new(false));
    let (served, mut servings) = tokio::sync::mpsc::unbounded_channel();
    let load = (0..16).map(|_| {
        let (client, is_over, served) = (client.clone(), is_over.clone(), served.clone());
        async move {
            while !is_over.load(Relaxed) {
                let (replica, result) = call(&client, json!({"name": "demo__whoami"})).await;
                assert_eq!(result["content"][0]["text"], "nobody");
                served.send(replica).unwrap();
            }
        }
    });
    let load: JoinSet<_> = load.collect();
    drop(served);
    let mut next_replicas = async || {
        let mut seen = BTreeSet::new();
        for _ in 0..servings.len() + 200 {
            seen.insert(servings.recv().await.unwrap());
        }
        seen
    };
    assert_eq!(next_replicas().await.len(), 2);
    replicas[0].process.signal("TERM");
    replicas[0].process.ends_well().await;
    assert!(next_replicas().await.contains("b"));
    is_over.store(true, Relaxed);
    load.join_all().await;
}
