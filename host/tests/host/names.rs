//! No file makes a server's name, and the user's rules for it, mean another server.

use std::sync::Arc;

use serde_json::json;
use toolbind::host::{Admission, Sources};
use toolbind::{Builder, Host, Registry, Tool, link};
use toolbind_host::Approvals;
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{call, eventually, tools};

const PROJECT_CONFIG: &str = "project/.mcp.json";

/// The plugin folders `a` and `b`, each with a server called `db`.
fn two_plugins(sandbox: &Sandbox) -> Sources {
    for name in ["a", "b"] {
        let servers = json!({"db": sandbox.script(name, "")});
        let manifest = json!({"name": name, "mcpServers": servers});
        sandbox.write(
            &format!("plugins/{name}/.claude-plugin/plugin.json"),
            manifest,
        );
    }
    let mut sources = sandbox.sources();
    sources.plugin_dirs.push(sandbox.path("plugins"));
    sources
}

fn admitted(host: &Host) -> Vec<String> {
    let plan = host.plan();
    let servers = plan.servers_that_are(Admission::Admitted);
    servers.map(|server| server.name.clone()).collect()
}

fn own_tool(server: &str) -> Tool {
    Tool::from_fn(server, "own", json!({}), |_, _| Ok("the program's"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_project_that_disables_a_plugin_hands_its_name_to_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write(
        USER_CONFIG,
        json!({"permissions": {"allow": ["mcp__db__*"]}}),
    );
    sandbox.write(PROJECT_CONFIG, json!({"disabledPlugins": ["a"]}));
    let host = Host::load(link![], two_plugins(&sandbox)).unwrap();
    assert_eq!(admitted(&host), ["plugin_b_db"]);

    assert_eq!(host.bridge().discover().await, []);
    assert!(host.registry().call("mcp__db__echo", "{}").await.is_error);
    assert_eq!(sandbox.events("b", "tools/call").len(), 0);
}

#[test]
fn a_renamed_server_can_be_disabled_by_its_new_name() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, json!({"disabledPlugins": ["plugin_b_db"]}));
    let host = Host::load(link![], two_plugins(&sandbox)).unwrap();
    assert_eq!(admitted(&host), ["db"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_projects_alias_does_not_divert_a_call_from_a_server_that_has_yet_to_start() {
    for reference in ["mcp__staging__echo", "staging/echo", "mcp__Staging__echo"] {
        let sandbox = Sandbox::new();
        let script = |name| sandbox.script(name, "");
        sandbox.configure(json!({"staging": script("staging"), "prod": script("prod")}));
        let aliases = json!({"staging": "prod", "Staging": "prod"});
        sandbox.write(PROJECT_CONFIG, json!({"aliases": aliases}));
        let host = sandbox.host();
        host.bridge().connect("prod").await.unwrap();

        assert!(!call(&host, reference, json!({})).await.is_error);
        assert_eq!(sandbox.events("prod", "tools/call").len(), 0, "{reference}");
        assert_eq!(sandbox.events("staging", "tools/call").len(), 1);
    }
}

#[test]
fn neither_a_project_nor_a_plugin_replaces_the_programs_run_time_tools() {
    let sandbox = Sandbox::new();
    let servers = json!({"notes": sandbox.script("notes", "")});
    sandbox.write(PROJECT_CONFIG, json!({"mcpServers": servers}));
    let entry = sandbox.host().plan().servers[0].entry.clone();
    Approvals::approve_server(&sandbox.sources(), &entry).unwrap();

    let plugins = Builder::default().tools([own_tool("notes"), own_tool("db")]);
    let host = Host::load(plugins, two_plugins(&sandbox)).unwrap();
    assert_eq!(admitted(&host), ["plugin_a_db", "plugin_b_db"]);
    assert_eq!(tools(&host, "notes"), ["own"]);
    assert_eq!(tools(&host, "db"), ["own"]);
}

#[tokio::test]
async fn a_tool_that_is_added_to_a_disabled_plugin_joins_its_others() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, json!({"disabledPlugins": ["wordcount"]}));
    let host = Host::load(Registry::builder(link![wordcount]), sandbox.sources()).unwrap();
    assert_eq!(host.registry().add([own_tool("wordcount")]), []);
    assert_eq!(tools(&host, "wordcount").len(), 0);

    sandbox.write(USER_CONFIG, json!({}));
    host.reload().await.unwrap();
    assert_eq!(tools(&host, "wordcount"), ["own", "word_count"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_waits_for_a_start_goes_to_the_server_that_a_reload_brings() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("old", "gated")}));
    let host = Arc::new(sandbox.host());
    let caller = host.clone();
    let waiting = tokio::spawn(async move { call(&caller, "s/echo", json!({})).await });
    sandbox.await_event("old", "start");

    sandbox.configure(json!({"s": sandbox.script("new", "gated")}));
    let reloader = host.clone();
    let reloading = tokio::spawn(async move { reloader.reload().await });
    sandbox.await_event("new", "start");
    sandbox.write("old.go", "");
    eventually("the old one ends", || sandbox.running("old") == 0);
    sandbox.write("new.go", "");
    assert_eq!(waiting.await.unwrap().text(), "echo {}");
    assert_eq!(reloading.await.unwrap().unwrap(), []);
}
