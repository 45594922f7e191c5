//! Registering with the host, and what comes of it.

use serde_json::{Value, json};
use toolbind::remote::{HttpHost, Trust};

use toolbind_testbed::remote::gateway::{
    CONFIG, REGISTER, REGISTRATIONS, UNREGISTER, configured, run, serve,
};
use toolbind_testbed::remote::service::{ID, SECRET, Service, TOOLS, whoami};
use toolbind_testbed::sandbox::Sandbox;

#[tokio::test]
async fn bad_registrations_get_their_status_and_disturb_no_one() {
    let service = Service::start(ID);
    let mut other = service.entry("other");
    other["secret"] = "another-secret".into();
    let sandbox = configured(json!({ID: service.entry("demo"), "other": other}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    let stored = sandbox.read(REGISTRATIONS);

    let body = |name: &str, path: &str| json!({"name": name, "path": path}).to_string();
    let (good, plugin) = (body("Demo", "/mcp"), host.client.posing_as(ID, SECRET));
    let mut cases = Vec::new();
    for route in [REGISTER, UNREGISTER] {
        cases.extend([
            (route, host.client.clone(), good.clone(), 401),
            (
                route,
                host.client.with("mattermost-plugin-id", ID),
                good.clone(),
                403,
            ),
            (route, host.client.posing_as(ID, "wrong"), good.clone(), 403),
            (
                route,
                host.client.posing_as(ID, "another-secret"),
                good.clone(),
                403,
            ),
            (
                route,
                host.client.posing_as("unknown", SECRET),
                good.clone(),
                403,
            ),
            (route, plugin.clone(), "{".into(), 400),
            (route, plugin.clone(), r#"{"name": 1}"#.into(), 400),
            (
                route,
                plugin.clone(),
                body(&"x".repeat(65 << 10), "/mcp"),
                413,
            ),
        ]);
    }
    cases.push((REGISTER, plugin.clone(), body(" ", "/mcp"), 400));
    // Should the check ever fail, these lead only to our own plugin.
    let url = &service.client.base_url;
    let (user_part, no_scheme) = (url.replace("http://", "@"), url.replace("http:", ""));
    let paths = [
        "",
        "mcp",
        "/../mcp",
        "/%2e%2e/mcp",
        "/\\mcp",
        "/mcp?a",
        "/mcp#a",
        "/${HOME}",
    ];
    for path in paths.into_iter().chain([&**url, &user_part, &no_scheme]) {
        cases.push((REGISTER, plugin.clone(), body("Demo", path), 400));
    }
    for (route, client, body, status) in cases {
        let response = client.post(route, body.clone()).await.unwrap();
        assert_eq!(response.status(), status, "{route} {body:.80}");
        assert!(response.json::<Value>().await.unwrap()["error"]["message"].is_string());
    }
    assert_eq!(sandbox.read(REGISTRATIONS), stored);

    // The body cannot speak for another plugin.
    let other = host.client.posing_as("other", "another-secret");
    let response = other
        .post(UNREGISTER, json!({"plugin_id": ID}).to_string())
        .await
        .unwrap();
    assert_eq!(
        (response.status().as_u16(), &*response.text().await.unwrap()),
        (200, "")
    );
    assert_eq!(host.client.call("demo__whoami").await, "nobody");

    let refused = service
        .config
        .register(HttpHost::new(&host.client.base_url, "wrong"));
    assert_eq!(
        refused.outcome().await.unwrap_err().message,
        "registration failed permanently: the host answered 403 \
         the host's `remotePlugins` has no usable entry with this ID and secret"
    );
    assert!(!(host.log() + &stored).contains(SECRET));
}

#[tokio::test]
async fn a_registration_cannot_take_another_servers_name() {
    let (service, sandbox) = (Service::start(ID), Sandbox::new());
    let config = json!({
        "mcpServers": {"listed": {"command": "false"}},
        "remotePlugins": {
            ID: service.entry("demo"), "second": service.entry("demo"),
            "linked": service.entry("date"), "outside": service.entry("listed"),
        },
    });
    sandbox.write(CONFIG, config);
    let host = serve(&sandbox).await;
    let body = json!({"name": "date", "path": "/mcp", "expose_external": true}).to_string();
    for (id, status) in [
        ("second", 403),
        ("linked", 409),
        ("outside", 409),
        (ID, 200),
    ] {
        let response = host
            .client
            .posing_as(id, SECRET)
            .post(REGISTER, body.clone())
            .await;
        assert_eq!(response.unwrap().status(), status, "{id}");
    }
    host.client.comes_to_list("demo__", TOOLS).await;
    assert_eq!(host.client.tools("date__").await, ["current_date"]);
    host.comes_to_log("the server name `demo` belongs to `com.example.plugin-demo`")
        .await;
}

#[tokio::test]
async fn clients_hear_when_a_plugin_joins_and_leaves() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    let listen = async || {
        let filter = json!({"notifications": {"toolsListChanged": true}});
        host.client.send("subscriptions/listen", filter).await
    };
    let hears_of = async |mut stream: reqwest::Response, tools: &[&str]| loop {
        let event = stream.chunk().await.unwrap().unwrap();
        if String::from_utf8_lossy(&event).contains("notifications/tools/list_changed")
            && host.client.tools("demo__").await == tools
        {
            break;
        }
    };
    let stream = listen().await;
    let registration = service.join(&host.client).await;
    hears_of(stream, TOOLS).await;
    let stream = listen().await;
    registration.unregister().await.unwrap();
    hears_of(stream, &[]).await;
}

#[tokio::test]
async fn a_plugin_that_registers_again_keeps_its_tools_until_it_lists_new_ones() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;
    host.client.comes_to_list("demo__", TOOLS).await;

    // Its successor registers before it listens, so the host cannot have a new list yet.
    let (config, address) = (
        service.config.clone(),
        service.client.base_url.replace("http://", ""),
    );
    drop(service);
    config
        .register(HttpHost::new(&host.client.base_url, SECRET))
        .outcome()
        .await
        .unwrap();
    host.comes_to_log("the server `demo` failed to start").await;
    assert_eq!(host.client.tools("demo__").await, TOOLS);

    let successor = Service::at(&address, ID, Trust::Secret(SECRET.into()));
    assert_eq!(successor.registry.add([whoami("you")]), []);
    successor.join(&host.client).await;
    host.client
        .comes_to_list("demo__", &[TOOLS, &["you"]].concat())
        .await;
}

#[tokio::test]
async fn the_prefix_is_dropped_and_only_the_host_names_the_user() {
    let service = Service::start(ID);
    let sandbox = configured(json!({ID: service.entry("demo")}));
    let host = serve(&sandbox).await;
    service.join(&host.client).await;

    let forged = host
        .client
        .posing_as("mattermost-ai", SECRET)
        .with("x-mattermost-userid", "root");
    assert_eq!(forged.call("demo__whoami").await, "nobody");
    for user in ["ann", "zoë"] {
        assert_eq!(
            run(&sandbox, &format!("tool call demo/whoami --user {user}"))
                .ok()
                .trim(),
            user
        );
    }
    for user in ["ann\t", "ann\r\nx:y"] {
        run(&sandbox, &format!("tool call demo/whoami --user {user}")).failed();
    }
    let shown = run(&sandbox, "tool show demo/whoami --json").json();
    assert_eq!(shown["callable_name"], "mcp__demo__whoami");
    sandbox.write("project/ask/SKILL.md", "---\nname: ask\ndescription: Asks.\nallowed-tools: demo/whoami\n---\nCall `demo/whoami`.\n");
    assert!(
        run(&sandbox, "skill show ask --skills .")
            .ok()
            .contains("mcp__demo__whoami")
    );

    sandbox.write(CONFIG, json!({"remotePlugins": {ID: service.entry("")}}));
    host.client
        .comes_to_list("com_example_plugin-demo__", TOOLS)
        .await;
    assert!(host.client.tools("demo__").await.is_empty());
}
