//! Keys that look like a restriction, and keys that do not.

use serde_json::{Value, json};
use toolbind::Host;
use toolbind::host::{Admission, EntryError};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{assert_has, tools, with};

fn host_with_keys(keys: Value) -> Host {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": with(json!({"command": "true"}), keys)}));
    sandbox.host()
}

fn problem(host: &Host) -> Option<EntryError> {
    host.plan().servers[0].entry.problem()
}

#[test]
fn an_entry_with_an_unread_restriction_is_refused_with_the_right_spelling() {
    for (keys, advice) in [
        (json!({"disable": true}), "\"disabled\": true"),
        (json!({"Disabled": true}), "\"disabled\": true"),
        (json!({"diabled": "yes"}), "\"disabled\": true"),
        (json!({"isActive": false}), "\"disabled\": true"),
        (json!({"exclude": ["wipe"]}), "\"exclude\""),
        (json!({"exclude_tools": ["wipe"]}), "\"exclude\""),
        (json!({"excludeTols": ["wipe"]}), "\"exclude\""),
        (json!({"blockedToolNames": ["wipe"]}), "\"exclude\""),
        (json!({"ignoreTools": ["wipe"]}), "\"exclude\""),
        (json!({"allowedTools": []}), "\"include\""),
        (json!({"toolFilter": {"allow": ["read"]}}), "\"include\""),
        (json!({"permissions": {"deny": ["wipe"]}}), "at the top"),
        (json!({"denyList": ["wipe"]}), "at the top"),
        (json!({"requireApproval": "always"}), "at the top"),
        (json!({"readOnly": true}), "at the top"),
        (json!({"sandboxEnabled": true}), "no sandbox"),
        (json!({"oauth": {"Scopes": "read"}}), "`scopes`"),
        (
            json!({"disabled": false, "enabled": "false"}),
            "true or false",
        ),
    ] {
        let problem = problem(&host_with_keys(keys.clone()));
        assert_has(&problem.expect(advice).to_string(), &[advice]);
    }
    let found = host_with_keys(json!({"disable": true})).check().unwrap();
    assert!(found[0].is_error());
}

#[test]
fn any_other_key_is_at_most_a_warning() {
    for (keys, warns) in [
        (
            json!({"description": "Mine.", "_disabled": true, "//": "x"}),
            false,
        ),
        (json!({"sandboxEnabled": false, "exclude": []}), false),
        (json!({"autoApprove": [], "trust": false}), false),
        (json!({"alwaysAllow": ["read"], "enable": true}), true),
        (
            json!({"tool_timeout_sec": 5, "enableLogging": false, "scope": "user"}),
            true,
        ),
        (json!({"arg": ["x"]}), true),
    ] {
        let host = host_with_keys(keys.clone());
        assert_eq!(problem(&host), None, "{keys}");
        assert_eq!(!host.plan().diagnostics.is_empty(), warns, "{keys}");
    }
    let plan = host_with_keys(json!({"arg": ["x"]})).plan();
    assert_has(
        &plan.diagnostics[0].message,
        &["`arg` is ignored; did you mean `args`"],
    );
}

#[test]
fn a_hosts_own_settings_load_and_its_switches_hold() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": "true"});
    let settings = json!({
        "mcpServers": {"a": entry, "ask": entry, "b": entry, "c": entry},
        "mcp": {"excluded": ["b"], "allowed": ["a", "ask", "b"]},
        "permissions": {"additionalDirectories": ["x"], "defaultMode": "plan"},
        "files.exclude": {"**/.git": true},
        "disableAllHooks": true,
        "deno": {"enable": true},
        "version": 1,
        "exclude": ["target"],
        "sandbox": {"network": {"deny": ["example.com"]}, "excludedCommands": ["a"]},
        "search.exclude": {"a_modules": false, "b": false},
        "hooks": {"disabled": ["a-guard"]},
        "projects": {"/other": {"disabledMcpServers": ["a"]}},
        "allowedTools": ["Bash"],
    });
    sandbox.write(USER_CONFIG, settings);
    let plan = sandbox.host().plan();
    let disabled = plan.servers_that_are(Admission::Disabled);
    assert_eq!(Vec::from_iter(disabled.map(|it| &it.name)), ["b", "c"]);

    let plugin = json!({"enabled": false, "servers": {"a": entry}});
    sandbox.write(USER_CONFIG, json!({"plugins": {"mcp-plugin": plugin}}));
    assert_eq!(
        sandbox.host().plan().servers[0].admission,
        Admission::Disabled
    );
}

#[tokio::test]
async fn an_exclusion_is_read_as_widely_as_a_deny() {
    let sandbox = Sandbox::new();
    let filters = json!({
        "enabled_tools": ["e*", "look", "hang"],
        "disabled_tools": ["Echo"],
        "excludeTools": ["mcp__s__env", " s/look"],
    });
    sandbox.configure(json!({"s": with(sandbox.script("s", ""), filters)}));
    let host = sandbox.host();
    assert_eq!(host.bridge().discover().await, []);
    assert_eq!(tools(&host, "s"), ["hang"]);
    assert_eq!(host.problems(), []);
}

#[test]
fn a_stray_key_that_forbids_one_of_the_files_servers_stops_the_load() {
    for keys in [
        json!({"exclude": ["s/wipe"]}),
        json!({"disabled": ["s"]}),
        json!({"tools": {"exlude": ["wipe"]}}),
        json!({"tools": {"s_wipe": false}}),
        json!({"mcp": {"exclude": ["other"]}}),
        json!({"policy": {"Deny": ["wipe"]}}),
        json!({"settings": {"permissions": {"deny": ["mcp__other__wipe"]}}}),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            USER_CONFIG,
            with(json!({"mcpServers": {"s": {"command": "true"}}}), keys),
        );
        let error = Host::load(toolbind::link![], sandbox.sources()).unwrap_err();
        assert_has(&error.to_string(), &["looks like a restriction"]);
    }
}

#[test]
fn a_disabled_plugins_name_ignores_case_and_a_near_miss_is_reported() {
    let sandbox = Sandbox::new();
    let names = json!(["WordCount", "wordcuont", "s", "not-loaded-today"]);
    sandbox.write(
        USER_CONFIG,
        json!({"s": {"command": "true"}, "disabledPlugins": names}),
    );
    let host = Host::load(toolbind::link![wordcount], sandbox.sources()).unwrap();
    assert!(host.registry().catalog().tools().is_empty());
    let problems = host.problems();
    assert_has(&problems[0].message, &["did you mean `wordcount`"]);
    assert_has(&problems[1].message, &["for a server"]);
    assert_eq!(problems.len(), 2);
}

#[test]
fn a_plugins_config_may_restrict_but_not_permit() {
    let sandbox = Sandbox::new();
    let rules = json!({"deny": ["wordcount/*"], "allow": ["nothing"]});
    sandbox.write("plugin/.mcp.json", json!({"permissions": rules}));
    let mut sources = sandbox.sources();
    sources.plugin_dirs.push(sandbox.path("plugin"));
    // A project cannot lift the plugin's rules by switching it off.
    sandbox.write("project/.mcp.json", json!({"disabledPlugins": ["plugin"]}));
    let host = Host::load(toolbind::link![wordcount], sources.clone()).unwrap();
    assert!(host.registry().catalog().tools().is_empty());
    assert_eq!(host.problems(), []);

    sandbox.write("plugin/.mcp.json", json!({"permisions": rules}));
    assert!(Host::load(toolbind::link![wordcount], sources).is_err());
}
