//! An agent that hosts a remote plugin in its own process.

use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use toolbind::host::{Folders, Sources};
use toolbind::{Caller, Context, Host, link};
use toolbind_testbed::remote::client::{Client, eventually};
use toolbind_testbed::remote::gateway::{CONFIG, configured};
use toolbind_testbed::remote::service::{ID, Service, whoami};
use toolbind_testbed::sandbox::Sandbox;

/// A host that `service` has joined as the server `demo`.
async fn host_of(sandbox: &Sandbox, service: &Service) -> Host {
    let home = sandbox.path("home");
    let mut sources = Sources::new(home.clone(), Folders::under(&home));
    sources.configs.push(sandbox.path(CONFIG));
    let host = Host::load(link![], sources).unwrap();

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let routes = host.remotes()[0].routes();
    tokio::spawn(axum::serve(listener, routes).into_future());

    service.join(&Client::new(&url)).await;
    let has_tools = async || host.registry().resolve("demo/whoami").is_ok();
    eventually("the tools joined", has_tools).await;
    host
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tools_policy_decides_where_it_runs_unasked() {
    let service = Service::start(ID);
    let more_tools = ["always", "in_dm", "unlisted"].map(whoami);
    assert_eq!(service.registry.add(more_tools), []);
    let mut entry = service.entry("demo");
    entry["tools"]["always"] = json!({"policy": "ask"});
    entry["tools"]["com_example_plugin-demo__in_dm"] = json!({"policy": "auto_run_in_dm"});
    let sandbox = configured(json!({ID: entry}));
    let host = host_of(&sandbox, &service).await;

    for (tool, runs_in_dm, runs_elsewhere) in [
        ("demo/always", false, false),
        ("demo/unlisted", false, false),
        ("demo/in_dm", true, false),
        ("demo/whoami", true, true),
    ] {
        for (is_dm, runs) in [(true, runs_in_dm), (false, runs_elsewhere)] {
            let context = Context::new(Caller::user("ann").with_direct_message(is_dm));
            let result = host.registry().call_with(tool, "{}", context).await;
            let text = result.text();
            assert_eq!(text == "ann", runs, "{tool}: {text}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_of_many_concurrent_calls_passes_on_its_own_user() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = host_of(&sandbox, &service).await;

    let mut calls = JoinSet::new();
    for number in 0..60 {
        let registry = host.registry().clone();
        let user = format!("user-{}", number % 12);
        calls.spawn(async move {
            let context = Context::new(Caller::user(&user));
            let result = registry.call_with("demo/whoami", "{}", context).await;
            assert_eq!(result.text(), user);
        });
    }
    calls.join_all().await;
}
