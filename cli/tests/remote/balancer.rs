//! Two replicas behind HAProxy, with the config that `docs/deployment.md` prints.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinSet;
use toolbind_testbed::remote::client::{Client, eventually};
use toolbind_testbed::remote::gateway::{Listening, Process, configured, serve_command};
use toolbind_testbed::remote::service::{ID, Service, TOOLS};
use toolbind_testbed::sandbox::Sandbox;

use crate::manual::first_block;

/// The replicas `a` and `b`, and a plugin that has joined one of them through HAProxy.
struct Deployment {
    /// Talks to HAProxy.
    client: Client,
    replicas: [Listening; 2],
    _haproxy: Process,
    _service: Service,
    _sandbox: Sandbox,
}

impl Deployment {
    async fn start() -> Self {
        let service = Service::start(ID);
        let mut entry = service.entry("demo");
        entry["tools"]["confirm"]["policy"] = "ask".into();
        let sandbox = configured(json!({ID: entry}));
        let replicas = [start_replica(&sandbox).await, start_replica(&sandbox).await];
        let front = free_address();
        let haproxy = start_haproxy(&sandbox, &front, &replicas).await;
        let client = with_token(&Client::new(&format!("http://{front}")));

        service.join(&client).await;
        for replica in &replicas {
            let direct = with_token(&replica.client);
            direct.comes_to_list("demo__", TOOLS).await;
        }
        Self {
            client,
            replicas,
            _haproxy: haproxy,
            _service: service,
            _sandbox: sandbox,
        }
    }
}

async fn start_replica(sandbox: &Sandbox) -> Listening {
    let mut command = serve_command(sandbox);
    command.env("TOOLBIND_SIGNING_KEY", "a key that both replicas have");
    command.env("TOOLBIND_TOKEN", "a-token");
    Listening::start(sandbox, &mut command).await
}

fn with_token(client: &Client) -> Client {
    client.with("authorization", "Bearer a-token")
}

fn free_address() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().to_string()
}

async fn start_haproxy(sandbox: &Sandbox, front: &str, replicas: &[Listening; 2]) -> Process {
    let address = |replica: &Listening| replica.client.base_url.replace("http://", "");
    let config = first_block(include_str!("../../../docs/deployment.md"), "haproxy")
        .replace("127.0.0.1:8080", front)
        .replace("127.0.0.1:8081", &address(&replicas[0]))
        .replace("127.0.0.1:8082", &address(&replicas[1]));
    let config = sandbox.write("haproxy.cfg", config);
    let mut command = sandbox.program("haproxy");
    command.args(["-db", "-f"]).arg(config);
    let haproxy = Process(command.spawn().unwrap());
    let accepts = async || TcpStream::connect(front).await.is_ok();
    eventually("HAProxy listens", accepts).await;
    haproxy
}

/// Which replica answered, and the result.
async fn call(client: &Client, params: Value) -> (String, Value) {
    let response = client.send("tools/call", params).await;
    assert_eq!(response.status(), 200);
    let replica = response.headers()["x-replica"].to_str().unwrap().to_owned();
    let mut reply: Value = response.json().await.unwrap();
    (replica, reply["result"].take())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs HAProxy"]
async fn one_replica_takes_the_answer_to_the_others_question() {
    let deployment = Deployment::start().await;
    let mut params = json!({"name": "demo__confirm"});
    let mut route = Vec::new();
    // The host asks for approval, and then the plugin asks for a word.
    let finished = loop {
        let (replica, result) = call(&deployment.client, params.clone()).await;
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
    assert_eq!(route.len(), 3, "{route:?}");
    assert_ne!(route[0], route[1]);
    assert_ne!(route[1], route[2]);
}

/// The replicas that answered the calls so far, and the next 200.
async fn replicas_that_answer(answered_by: &mut UnboundedReceiver<String>) -> BTreeSet<String> {
    let mut replicas = BTreeSet::new();
    for _ in 0..answered_by.len() + 200 {
        replicas.insert(answered_by.recv().await.unwrap());
    }
    replicas
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs HAProxy"]
async fn a_replica_stops_under_load_without_losing_a_call() {
    let mut deployment = Deployment::start().await;
    let is_over = Arc::new(AtomicBool::new(false));
    let (sender, mut answered_by) = unbounded_channel();
    let mut callers = JoinSet::new();
    for _ in 0..16 {
        let client = deployment.client.clone();
        let is_over = is_over.clone();
        let sender = sender.clone();
        callers.spawn(async move {
            while !is_over.load(Ordering::Relaxed) {
                let (replica, result) = call(&client, json!({"name": "demo__whoami"})).await;
                assert_eq!(result["content"][0]["text"], "nobody");
                sender.send(replica).unwrap();
            }
        });
    }
    drop(sender);
    assert_eq!(replicas_that_answer(&mut answered_by).await.len(), 2);

    let stopping = &mut deployment.replicas[0].process;
    stopping.signal("TERM");
    stopping.ends_well().await;
    assert!(replicas_that_answer(&mut answered_by).await.contains("b"));
    is_over.store(true, Ordering::Relaxed);
    callers.join_all().await;
}
