//! Moving a server behind toolbind never lifts a restriction in silence.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

const CLAUDE: &str = "home/.claude.json";
const CLAUDE_RULES: &str = "home/.claude/settings.json";
const OPENCODE: &str = "home/.config/opencode/opencode.json";

fn users_config(sandbox: &Sandbox) -> Value {
    sandbox.read(USER_CONFIG).parse().unwrap()
}

fn deny_in_claude(sandbox: &Sandbox, rules: &[&str]) {
    sandbox.write(CLAUDE_RULES, json!({"permissions": {"deny": rules}}));
}

#[test]
fn a_file_that_a_clone_can_bring_gives_no_trusted_server() {
    let sandbox = Sandbox::new();
    let servers = json!({"mcpServers": {"s": {"command": "x"}}});
    sandbox.write("project/.claude/settings.local.json", &servers);
    sandbox.write("project/.claude/settings.json", &servers);
    assert_eq!(sandbox.run(&["import"]).ok(), "");
}

#[test]
fn a_projects_server_that_is_off_stays_out_of_the_file_that_claude_code_reads() {
    let sandbox = Sandbox::new();
    let settings = json!({"mcpServers": {"s": {"command": "x"}}, "mcp": {"excluded": ["s"]}});
    sandbox.write("project/.gemini/settings.json", settings);
    assert_has(&sandbox.run(&["import"]).stderr, &["`s` is left out"]);
    assert!(!sandbox.read("project/.mcp.json").contains("command"));
}

#[test]
fn turning_down_claude_codes_own_copy_denies_the_server_only_before_an_install() {
    for is_installed in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "project/.mcp.json",
            json!({"mcpServers": {"s": {"command": "x"}}}),
        );
        if is_installed {
            sandbox.run(&["install", "claude"]).ok();
        }
        let answer = json!({"disabledMcpjsonServers": ["s"]});
        sandbox.write("project/.claude/settings.local.json", answer);
        let ran = sandbox.run(&["install", "claude"]);
        assert_eq!(ran.ok().contains("deny rule"), !is_installed);
    }
}

#[test]
fn a_server_whose_name_looks_like_the_gateways_or_a_connectors_keeps_its_rules() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": "x"});
    let servers = json!({"toolbind_docs": entry, "claude_ai_x": entry});
    sandbox.write(CLAUDE, json!({"mcpServers": servers}));
    let carried = ["mcp__toolbind_docs__wipe", "mcp__claude_ai_x__wipe"];
    let the_hosts = ["mcp__claude_ai_Gmail__send", "mcp__toolbind"];
    deny_in_claude(&sandbox, &[carried, the_hosts].concat());
    sandbox.run(&["import"]).ok();
    assert_eq!(
        users_config(&sandbox)["permissions"]["deny"],
        json!(carried)
    );
}

#[test]
fn a_rule_for_a_listed_name_is_carried_once_the_host_cannot_see_that_name() {
    for options in [&["--broker"][..], &["--as", "other"]] {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"s": sandbox.script("s", "")}));
        deny_in_claude(&sandbox, &["mcp__toolbind__s__look"]);
        sandbox.run(&["install", "claude"]).ok();
        sandbox.run(&["tool", "call", "s/look"]).ok();
        sandbox
            .run(&[&["install", "claude"], options].concat())
            .ok();
        let ran = sandbox.run(&["tool", "call", "s/look"]);
        assert_has(ran.failed(), &["is denied"]);
    }
}

#[test]
fn a_command_that_the_host_denies_is_denied_under_our_name_for_it() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": {"command": "x", "args": ["y"]}, "t": {"command": "x"}}));
    let denied = json!({"deniedMcpServers": [{"serverCommand": ["x", "y"]}]});
    sandbox.write(CLAUDE_RULES, denied);
    sandbox.run(&["install", "claude"]).ok();
    let rules = &users_config(&sandbox)["permissions"];
    assert_eq!(*rules, json!({"deny": ["mcp-server:s"]}));
}

#[test]
fn a_projects_entry_in_codex_keeps_the_filter_of_the_users() {
    let sandbox = Sandbox::new();
    let entry = "[mcp_servers.s]\ncommand = 'x'\n";
    let filter = "disabled_tools = ['wipe']\n";
    sandbox.write("home/.codex/config.toml", [entry, filter].concat());
    sandbox.write("project/.codex/config.toml", entry);
    sandbox.run(&["import"]).ok();
    let project = sandbox.path("project").display().to_string();
    let rules = &users_config(&sandbox)["projects"][project]["permissions"];
    assert_eq!(*rules, json!({"deny": ["mcp__s__wipe"]}));
}

#[test]
fn a_copy_that_is_off_or_has_other_values_is_reported() {
    for (keys, warning) in [
        ("enabled = false", "is off here, but toolbind serves it"),
        ("env = {MODE = 'read-only'}", "has other variables"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure(json!({"s": {"command": "x"}}));
        let codex = format!("[mcp_servers.s]\ncommand = 'x'\n{keys}\n");
        sandbox.write("home/.codex/config.toml", codex);
        for command in [&["import"][..], &["install", "codex"]] {
            assert_has(&sandbox.run(command).stderr, &[warning]);
        }
    }
}

#[test]
fn opencode_is_not_told_to_ask_where_a_wider_rule_competes() {
    for permission in [json!({"*": "deny"}), json!({"*": "allow"}), json!("deny")] {
        let sandbox = Sandbox::new();
        let settings = json!({"permission": permission}).to_string();
        sandbox.write(OPENCODE, &settings);
        let ran = sandbox.run(&["install", "opencode", "--approval", "host"]);
        assert_has(ran.failed(), &["has a rule for all of toolbind's tools"]);
        assert_eq!(sandbox.read(OPENCODE), settings);
    }
}

#[test]
fn what_the_user_added_to_our_entry_outlasts_the_next_install() {
    let sandbox = Sandbox::new();
    let file = "home/.gemini/settings.json";
    let read = || sandbox.read(file).parse::<Value>().unwrap();
    sandbox.run(&["install", "gemini"]).ok();
    let mut settings = read();
    settings["mcpServers"]["toolbind"]["excludeTools"] = json!(["s__wipe"]);
    settings["mcpServers"]["toolbind"]["env"] = json!({"MINE": "hunter2"});
    sandbox.write(file, settings);
    sandbox.configure(json!({"s": {"command": "x", "args": ["${NEW}"]}}));
    sandbox.run(&["install", "gemini"]).ok();
    let entry = &read()["mcpServers"]["toolbind"];
    assert_eq!(entry["excludeTools"], json!(["s__wipe"]));
    assert_eq!(entry["env"], json!({"MINE": "hunter2", "NEW": "${NEW}"}));
    let record = sandbox.read(&USER_CONFIG.replace("config.json", "installs.json"));
    assert!(!record.contains("hunter2"), "{record}");
}
