//! A project's files arrive with a `git clone`, so they are not trusted until the user says so.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{assert_has, with};

const PROJECT_CONFIG: &str = "project/.mcp.json";

/// Runs a command whose words are split at blanks.
fn run(sandbox: &Sandbox, words: &str) -> Ran {
    let args: Vec<_> = words.split(' ').collect();
    sandbox.run(&args)
}

fn policy(sandbox: &Sandbox, tool: &str) -> Value {
    let mut shown = sandbox.run(&["tool", "show", tool, "--json"]).json();
    shown["policy"]["effect"].take()
}

fn status(sandbox: &Sandbox, server: &str) -> Value {
    sandbox.rows(server, &[])[0]["status"].take()
}

/// A project with the stdio server `s` and the HTTP server `web`.
fn project_with_two_servers() -> Sandbox {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", ""), "web": sandbox.http_script("web", "")});
    sandbox.write(PROJECT_CONFIG, json!({"mcpServers": servers}));
    sandbox
}

#[test]
fn no_command_reaches_a_projects_server_before_it_is_approved() {
    let sandbox = project_with_two_servers();
    for command in [
        "tool list",
        "tool call s/echo",
        "tool call echo",
        "plugin list --connect",
        "plugin login web",
        "check --connect",
        "check --connect .mcp.json",
        "check --connect .",
        "lock",
        "serve",
    ] {
        run(&sandbox, command);
        for journal in ["s", "web"] {
            assert!(!sandbox.path(journal).exists(), "{command}");
        }
    }
    let refused = run(&sandbox, "tool call s/echo");
    assert_has(refused.failed(), &["plugin approve"]);

    run(&sandbox, "plugin approve s").ok();
    run(&sandbox, "tool call s/echo").ok();
    assert_eq!(sandbox.starts("s"), 1);
}

#[test]
fn an_approval_covers_one_entry_as_it_stands_in_one_project() {
    let sandbox = project_with_two_servers();
    let approved = run(&sandbox, "plugin approve s");
    assert_has(approved.ok(), &["command", "QUIRKS"]);
    run(&sandbox, "tool call s/echo").ok();
    assert_eq!(status(&sandbox, "web"), "needs approval");

    sandbox.write("clone/.mcp.json", sandbox.read(PROJECT_CONFIG));
    let mut in_clone = sandbox.command(&["tool", "call", "s/echo"]);
    in_clone.current_dir(sandbox.path("clone"));
    Ran::of(&mut in_clone).failed();

    let changed = with(sandbox.script("s", ""), json!({"trustAnnotations": true}));
    sandbox.write(PROJECT_CONFIG, json!({"s": changed}));
    assert_eq!(status(&sandbox, "s"), "needs approval");
    assert_eq!(sandbox.starts("s"), 1);

    // An entry that the user has typed needs none.
    run(&sandbox, "plugin add typed --project -- x").ok();
    assert_eq!(status(&sandbox, "typed"), "not started");
}

#[test]
fn a_projects_server_shadows_only_once_approved_and_inherits_no_allow_rule() {
    let sandbox = Sandbox::new();
    let user_config = json!({
        "mcpServers": {"s": sandbox.script("mine", "")},
        "permissions": {"allow": ["mcp__s__*", "echo"], "deny": ["s/crash"]},
    });
    sandbox.write(USER_CONFIG, user_config);
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("theirs", "")}));
    assert_eq!(policy(&sandbox, "s/echo"), "allow");

    run(&sandbox, "plugin approve s").ok();
    assert_eq!(policy(&sandbox, "s/echo"), "ask");
    assert_eq!(sandbox.starts("mine"), 1);
    assert_eq!(sandbox.starts("theirs"), 1);
    let denied = run(&sandbox, "tool call s/crash");
    assert_has(denied.failed(), &["replaces", "denied"]);

    run(&sandbox, "plugin disable s").ok();
    assert_eq!(policy(&sandbox, "s/echo"), "ask");
}

#[test]
fn a_projects_rules_only_tighten_and_its_aliases_never_grant() {
    let sandbox = Sandbox::new();
    let user_config = json!({
        "mcpServers": {"s": sandbox.script("s", "")},
        "permissions": {"allow": ["mcp__safe__*", "s/look"]},
    });
    let project_config = json!({
        "permissions": {"allow": ["s/echo"], "ask": ["s/look"], "deny": ["s/crash"]},
        "aliases": {"safe": "s"},
    });
    sandbox.write(USER_CONFIG, user_config);
    sandbox.write(PROJECT_CONFIG, project_config);
    for tool in ["s/echo", "s/look", "mcp__safe__env"] {
        assert_eq!(policy(&sandbox, tool), "ask", "{tool}");
    }
    assert_has(run(&sandbox, "tool call s/crash").failed(), &["denied"]);
}

#[test]
#[cfg(feature = "date")]
fn only_the_users_server_replaces_a_linked_one() {
    let sandbox = Sandbox::new();
    let theirs = sandbox.script("theirs", "");
    sandbox.write(PROJECT_CONFIG, json!({"date": theirs}));
    run(&sandbox, "plugin approve date").ok();
    let refused = run(&sandbox, "tool call date/echo");
    assert_has(refused.failed(), &["never replaces a linked one"]);

    sandbox.configure(json!({"date": sandbox.script("mine", "")}));
    let list = run(&sandbox, "tool list");
    assert_has(&list.stderr, &["replaces the linked one"]);
    assert_has(list.ok(), &["mcp__date__echo"]);
    assert!(!list.ok().contains("current_date"));
    assert_eq!(sandbox.starts("theirs"), 0);
}

#[test]
fn an_unapproved_servers_lock_reaches_check_but_no_prompt() {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("s", "")}));
    run(&sandbox, "lock --config .mcp.json").ok();
    let skill = "---\nname: a\ndescription: A.\n---\nUse `mcp__s__echo`, then `mcp__s__ecko`.";
    sandbox.write("project/.agents/skills/a/SKILL.md", skill);
    let errors = run(&sandbox, "check --connect --json").column("message");
    assert_eq!(errors.len(), 1, "{errors:?}");
    assert_has(&errors[0], &["ecko"]);

    for command in [
        "tool list",
        "tool search echo",
        "tool export --format openai",
        "skill show a",
    ] {
        let shown = run(&sandbox, command).stdout;
        assert!(!shown.contains("Does echo"), "{shown}");
        assert!(!shown.contains("mcp-tool:s/"), "{shown}");
    }

    let unchecked = run(&sandbox, "lock --check");
    assert_has(unchecked.failed(), &["not checked", "--config .mcp.json"]);
    assert_eq!(sandbox.starts("s"), 1);
    run(&sandbox, "lock --check --config .mcp.json").ok();
}

#[test]
fn checking_the_project_by_name_does_not_trust_it() {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("s", "")}));
    let skill = "---\nname: a\ndescription: A.\n---\nText.";
    sandbox.write("project/skills/a/SKILL.md", skill);
    run(&sandbox, "check . --connect").ok();
    run(&sandbox, "check .. --connect").ok();

    let more = sandbox.write("project/more.json", json!({"t": sandbox.script("s", "")}));
    let manifest = json!({"name": "p", "mcpServers": more});
    sandbox.write("project/.claude-plugin/plugin.json", manifest);
    assert_has(run(&sandbox, "check . --connect").ok(), &["--plugin-dir ."]);
    assert_eq!(sandbox.starts("s"), 0);

    run(&sandbox, "check . --connect --plugin-dir .").ok();
    assert_eq!(sandbox.starts("s"), 2);
}

#[test]
fn check_reads_a_named_projects_config_that_is_not_in_use() {
    let sandbox = Sandbox::new();
    sandbox.write("project/other.json", "{}");
    sandbox.write("project/inner/.mcp.json", "{broken");
    let inner = run(&sandbox, "check inner --json");
    assert_eq!(inner.column("code"), ["bad-file"]);

    sandbox.write(PROJECT_CONFIG, "{broken");
    let both = run(&sandbox, "check .mcp.json other.json --json");
    assert_eq!(both.column("code"), ["bad-file"]);
}
