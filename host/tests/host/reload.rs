//! A reload changes everything or nothing, and leaves nothing of the old files behind.

use std::collections::BTreeSet;

use proptest::prelude::{Strategy, any, prop, prop_assert_eq, proptest};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolbind::{FailureKind, Host, link};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::seeded;
use toolbind_testbed::stage::{call, tools};

const USER_LOCK: &str = "home/.config/toolbind/mcp.json.lock";

fn host_with_wordcount(sandbox: &Sandbox) -> Host {
    Host::load(link![wordcount], sandbox.sources()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_that_cannot_be_read_leaves_the_rules_and_the_servers_as_they_were() {
    let sandbox = Sandbox::new();
    let servers = json!({"old": sandbox.script("old", "")});
    let rules = json!({"deny": ["old/echo"]});
    sandbox.write(
        USER_CONFIG,
        json!({"mcpServers": servers, "permissions": rules}),
    );
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);

    sandbox.configure(json!({"new": sandbox.script("new", "")}));
    sandbox.write(USER_LOCK, "<<<<<<< a merge went wrong");
    assert!(host.reload().await.is_err());

    let result = call(&host, "old/echo", json!({})).await;
    assert_eq!(result.failure_kind(), Some(FailureKind::Denied));
    assert_eq!(host.plan().servers[0].name, "old");
    assert_eq!(sandbox.running("old"), 1);
    assert_eq!(sandbox.starts("new"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_linked_plugin_comes_back_when_the_server_that_replaced_it_goes() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"wordcount": sandbox.script("s", "")}));
    let host = host_with_wordcount(&sandbox);
    assert_eq!(host.bridge().discover().await, []);
    assert!(!tools(&host, "wordcount").contains(&"word_count".into()));

    sandbox.configure(json!({}));
    assert_eq!(host.reload().await.unwrap(), []);
    assert_eq!(tools(&host, "wordcount"), ["word_count"]);
    let result = call(&host, "word_count", json!({"text": "one two"})).await;
    assert!(result.text().starts_with("words: 2"));
    assert!(host.skills().unwrap().get("text-report").is_ok());
}

#[tokio::test]
async fn a_reload_replaces_the_aliases_of_files_and_keeps_those_of_the_program() {
    let sandbox = Sandbox::new();
    sandbox.write(USER_CONFIG, json!({"aliases": {"before": "wordcount"}}));
    let plugins = toolbind::Registry::builder(link![wordcount]).alias("coded", "wordcount");
    let host = Host::load(plugins, sandbox.sources()).unwrap();
    let resolves = |alias: &str| {
        let reference = format!("mcp__{alias}__word_count");
        host.registry().resolve(&reference).is_ok()
    };
    assert!(resolves("before"));

    sandbox.write(USER_CONFIG, json!({"aliases": {"after": "wordcount"}}));
    host.reload().await.unwrap();
    assert!(!resolves("before"));
    assert!(resolves("after"));
    assert!(resolves("coded"));
}

/// Any mix of what a config can do to a linked plugin. Its servers never start.
fn configs() -> impl Strategy<Value = Value> {
    let names = || prop::sample::subsequence(vec!["wordcount", "other"], 0..=2);
    (names(), names(), names(), any::<bool>()).prop_map(|(servers, aliased, denied, is_off)| {
        let mut config = json!({"mcpServers": {}, "permissions": {"deny": denied}});
        for name in servers {
            config["mcpServers"][name] = json!({"command": "${NEVER_SET}"});
        }
        for name in aliased {
            config["aliases"]["nick"] = name.into();
        }
        if is_off {
            config["disabledPlugins"] = json!(["wordcount"]);
        }
        config
    })
}

/// All that a model could notice.
fn state(host: &Host) -> BTreeSet<String> {
    let catalog = host.registry().catalog();
    let mut facts = BTreeSet::new();
    for server in catalog.servers() {
        facts.insert(format!("{} has {:?}", server.name, server.tools()));
    }
    facts.insert(format!("offered: {:?}", catalog.tools()));
    facts.insert(format!("alias: {:?}", catalog.resolve("nick/word_count")));
    facts.insert(format!("skills: {}", host.skills().unwrap().catalog()));
    facts
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_reloaded_host_is_like_a_new_one(history in prop::collection::vec(configs(), 2..5)) {
        let runtime = Runtime::new().unwrap();
        let sandbox = Sandbox::new();
        sandbox.write(USER_CONFIG, &history[0]);
        let host = host_with_wordcount(&sandbox);
        for config in &history[1..] {
            sandbox.write(USER_CONFIG, config);
            runtime.block_on(host.reload()).unwrap();
            prop_assert_eq!(state(&host), state(&host_with_wordcount(&sandbox)));
        }
    }
}
