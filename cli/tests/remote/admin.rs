//! The admin's settings.

use serde_json::json;
use tokio::task::JoinSet;
use toolbind::host::{Folders, Sources};
use toolbind::remote::Trust;
use toolbind::{Caller, Context, Host, link};

use toolbind_testbed::remote::client::{Client, eventually};
use toolbind_testbed::remote::gateway::{CONFIG, configured, run, serve};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS, whoami};

#[tokio::test]
async fn settings_and_registrations_outlive_both_sides() {
    let service = Service::start(ID);
    let url = service.client.base_url.clone();
    let sandbox = configured(json!({ID: {"url": url, "secret": SECRET, "server": "demo"}}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    assert!(
        host.client
            .call("demo__whoami")
            .await
            .contains("unknown tool"),
        "it starts disabled"
    );

    run(&sandbox, &format!("plugin enable {ID}")).ok();
    host.client.comes_to_list("demo__", TOOLS).await;
    assert_eq!(host.client.call("demo__whoami").await, "ASKS");
    run(
        &sandbox,
        "plugin tool demo whoami --policy auto_run_everywhere",
    )
    .ok();
    run(&sandbox, "plugin tool demo hang --enabled false").ok();
    host.client
        .comes_to_list("demo__", &["confirm", "whoami"])
        .await;
    for name in ["demo__hang", "demo/hang", "com_example_plugin-demo__hang"] {
        assert!(
            host.client.call(name).await.contains("unknown tool"),
            "{name}"
        );
    }

    drop(host);
    let host = serve(&sandbox).await;
    assert_eq!(host.client.tools("demo__").await, ["confirm", "whoami"]);
    assert_eq!(host.client.call("demo__whoami").await, "nobody");

    service.join(&host.client).await.unregister().await.unwrap();
    drop(service);
    let service = Service::at(&url["http://".len()..], ID, Trust::Secret(SECRET.into()));
    assert_eq!(service.registry.add([whoami("new")]), []);
    service.join(&host.client).await;
    host.client
        .comes_to_list("demo__", &["confirm", "new", "whoami"])
        .await;
    assert_eq!(host.client.call("demo__whoami").await, "nobody");
    assert_eq!(host.client.call("demo__new").await, "ASKS");

    run(&sandbox, "plugin disable demo").ok();
    host.client.comes_to_list("demo__", &[]).await;
}

#[tokio::test]
async fn outside_clients_get_only_plugins_that_ask_for_that() {
    let mut service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    host.client.comes_to_list("demo__", TOOLS).await;
    service.config = service.config.clone().expose_external(false);
    service.join(&host.client).await;
    assert!(host.client.tools("demo__").await.is_empty());
    assert!(
        host.client
            .call("demo__whoami")
            .await
            .contains("unknown tool")
    );
    assert_eq!(run(&sandbox, "tool call demo/whoami").ok().trim(), "nobody");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_applies_each_policy_and_passes_on_each_user() {
    let service = Service::start(ID);
    assert_eq!(
        service
            .registry
            .add(["always", "in_dm", "unlisted"].map(whoami)),
        []
    );
    let mut entry = service.entry("demo");
    entry["tools"]["always"] = json!({"policy": "ask"});
    entry["tools"]["com_example_plugin-demo__in_dm"] = json!({"policy": "auto_run_in_dm"});
    let sandbox = configured(json!({ID: entry}));
    let folder = || sandbox.path("home");
    let mut sources = Sources::new(folder(), Folders::under(&sandbox.path("home")));
    sources.configs.push(sandbox.path(CONFIG));
    let host = Host::load(link![], sources).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = Client::new(&format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(axum::serve(listener, host.remotes()[0].routes()).into_future());
    service.join(&address).await;
    let registry = host.registry();
    eventually("the tools joined", async || {
        registry.resolve("demo/whoami").is_ok()
    })
    .await;

    for (tool, runs_in_dm, runs_elsewhere) in [
        ("always", false, false),
        ("unlisted", false, false),
        ("in_dm", true, false),
        ("whoami", true, true),
    ] {
        for (direct_message, runs) in [(true, runs_in_dm), (false, runs_elsewhere)] {
            let context = Context::new(Caller::user("ann").with_direct_message(direct_message));
            let result = registry
                .call_with(&format!("demo/{tool}"), "{}", context)
                .await;
            assert_eq!(result.text() == "ann", runs, "{tool}: {}", result.text());
        }
    }
    let calls = (0..60).map(|number| {
        let (registry, user) = (registry.clone(), format!("user-{}", number % 12));
        let context = Context::new(Caller::user(&user));
        async move { (registry.call_with("demo/whoami", "{}", context).await, user) }
    });
    for (result, user) in calls.collect::<JoinSet<_>>().join_all().await {
        assert_eq!(result.text(), user);
    }
}

#[tokio::test]
async fn a_bad_entry_is_reported_and_costs_only_itself() {
    let service = Service::start(ID);
    let with = |name: &str, key: &str, value| {
        let mut entry = service.entry(name);
        entry[key] = value;
        entry
    };
    let sandbox = configured(json!({
        ID: service.entry("demo"),
        "a__b": service.entry("ab"),
        "policy": with("policy", "tools", json!({"whoami": {"policy": "sometimes"}})),
        "typo": with("typo", "enabeld", json!(true)),
        "unset": with("unset", "secret", json!("${TOOLBIND_TEST_UNSET}")),
        "empty": with("empty", "secret", json!("")),
        "astray": with("astray", "url", json!(format!("{}/nowhere", service.client.base_url))),
    }));
    let host = serve(&sandbox).await;
    Service::start("astray").join(&host.client).await;
    service.join(&host.client).await;
    for cause in [
        "`__`",
        "`sometimes`",
        "`enabeld`",
        "TOOLBIND_TEST_UNSET",
        "is empty",
        "`astray` failed",
    ] {
        host.comes_to_log(cause).await;
    }
    host.client.comes_to_list("demo__", TOOLS).await;

    sandbox.write(CONFIG, "{ half an edit");
    host.comes_to_log("cannot parse").await;
    assert_eq!(host.client.call("demo__whoami").await, "nobody");
}
