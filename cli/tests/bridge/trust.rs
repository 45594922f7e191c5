//! A project's files arrive with a `git clone`.

use serde_json::{Value, json};

use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::{assert_has, with};

const PROJECT_CONFIG: &str = "project/.mcp.json";

fn policy(sandbox: &Sandbox, tool: &str) -> Value {
    sandbox.run(&["tool", "show", tool, "--json"]).json()["policy"]["effect"].take()
}

#[test]
fn nothing_of_a_project_starts_until_that_entry_is_approved_there() {
    let sandbox = Sandbox::new();
    let entry = sandbox.script("s", "");
    let config = json!({"mcpServers": {"s": entry, "web": sandbox.http_script("web", "")}});
    sandbox.write(PROJECT_CONFIG, &config);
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
        sandbox.run(&Vec::from_iter(command.split(' ')));
        assert!(
            !sandbox.path("s").exists() && !sandbox.path("web").exists(),
            "{command}"
        );
    }
    assert_has(
        sandbox.run(&["tool", "call", "s/echo"]).failed(),
        &["plugin approve"],
    );
    assert_has(
        sandbox.run(&["plugin", "approve", "s"]).ok(),
        &["command", "QUIRKS"],
    );
    sandbox.run(&["tool", "call", "s/echo"]).ok();
    assert_eq!(sandbox.rows("web", &[])[0]["status"], "needs approval");

    sandbox.write("clone/.mcp.json", &config);
    Ran::of(
        sandbox
            .command(&["tool", "call", "s/echo"])
            .current_dir(sandbox.path("clone")),
    )
    .failed();
    sandbox.write(
        PROJECT_CONFIG,
        json!({"s": with(entry, json!({"trustAnnotations": true}))}),
    );
    assert_eq!(sandbox.rows("s", &[])[0]["status"], "needs approval");
    assert_eq!(sandbox.starts("s"), 1);

    sandbox
        .run(&["plugin", "add", "typed", "--project", "--", "x"])
        .ok();
    assert_eq!(sandbox.rows("typed", &[])[0]["status"], "not started");
}

#[test]
fn a_projects_server_shadows_only_once_approved_and_inherits_no_allow_rule() {
    let sandbox = Sandbox::new();
    let permissions = json!({"allow": ["mcp__s__*", "echo"], "deny": ["s/crash"]});
    sandbox.write(
        USER_CONFIG,
        json!({"mcpServers": {"s": sandbox.script("mine", "")}, "permissions": permissions}),
    );
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("theirs", "")}));
    assert_eq!(policy(&sandbox, "s/echo"), "allow");
    sandbox.run(&["plugin", "approve", "s"]).ok();
    assert_eq!(policy(&sandbox, "s/echo"), "ask");
    assert_eq!((sandbox.starts("mine"), sandbox.starts("theirs")), (1, 1));
    assert_has(
        sandbox.run(&["tool", "call", "s/crash"]).failed(),
        &["replaces", "denied"],
    );
    sandbox.run(&["plugin", "disable", "s"]).ok();
    assert_eq!(policy(&sandbox, "s/echo"), "ask");
}

#[test]
fn a_projects_rules_only_tighten_and_its_aliases_never_grant() {
    let sandbox = Sandbox::new();
    let permissions = json!({"allow": ["mcp__safe__*", "s/look"]});
    sandbox.write(
        USER_CONFIG,
        json!({"mcpServers": {"s": sandbox.script("s", "")}, "permissions": permissions}),
    );
    let permissions = json!({"allow": ["s/echo"], "ask": ["s/look"], "deny": ["s/crash"]});
    sandbox.write(
        PROJECT_CONFIG,
        json!({"permissions": permissions, "aliases": {"safe": "s"}}),
    );
    assert_eq!(
        ["s/echo", "s/look", "mcp__safe__env"].map(|tool| policy(&sandbox, tool)),
        ["ask"; 3]
    );
    assert_has(
        sandbox.run(&["tool", "call", "s/crash"]).failed(),
        &["denied"],
    );
}

#[test]
#[cfg(feature = "date")]
fn only_the_users_server_replaces_a_linked_one() {
    let sandbox = Sandbox::new();
    sandbox.write(
        PROJECT_CONFIG,
        json!({"date": sandbox.script("theirs", "")}),
    );
    sandbox.run(&["plugin", "approve", "date"]).ok();
    assert_has(
        sandbox.run(&["tool", "call", "date/echo"]).failed(),
        &["never replaces a linked one"],
    );
    sandbox.configure(json!({"date": sandbox.script("mine", "")}));
    let list = sandbox.run(&["tool", "list"]);
    assert_has(&list.stderr, &["replaces the linked one"]);
    assert!(list.ok().contains("mcp__date__echo") && !list.ok().contains("current_date"));
    assert_eq!(sandbox.starts("theirs"), 0);
}

#[test]
fn an_unapproved_servers_lock_reaches_check_but_no_prompt() {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("s", "")}));
    sandbox.run(&["lock", "--config", ".mcp.json"]).ok();
    let skill = "---\nname: a\ndescription: A.\n---\nUse `mcp__s__echo`, then `mcp__s__ecko`.";
    sandbox.write("project/.agents/skills/a/SKILL.md", skill);
    let errors = sandbox
        .run(&["check", "--connect", "--json"])
        .column("message");
    assert_eq!(errors.len(), 1, "{errors:?}");
    assert_has(&errors[0], &["ecko"]);
    for command in [
        "tool list",
        "tool search echo",
        "tool export --format openai",
        "skill show a",
    ] {
        let shown = sandbox.run(&Vec::from_iter(command.split(' '))).stdout;
        assert!(
            !shown.contains("Does echo") && !shown.contains("mcp-tool:s/"),
            "{shown}"
        );
    }
    assert_has(
        sandbox.run(&["lock", "--check"]).failed(),
        &["not checked", "--config .mcp.json"],
    );
    assert_eq!(sandbox.starts("s"), 1);
    sandbox
        .run(&["lock", "--check", "--config", ".mcp.json"])
        .ok();
}

#[test]
fn checking_the_project_by_name_does_not_trust_it() {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT_CONFIG, json!({"s": sandbox.script("s", "")}));
    sandbox.write(
        "project/skills/a/SKILL.md",
        "---\nname: a\ndescription: A.\n---\nText.",
    );
    sandbox.run(&["check", ".", "--connect"]).ok();
    sandbox.run(&["check", "..", "--connect"]).ok();
    let more = sandbox.write("project/more.json", json!({"t": sandbox.script("s", "")}));
    sandbox.write(
        "project/.claude-plugin/plugin.json",
        json!({"name": "p", "mcpServers": more}),
    );
    assert_has(
        sandbox.run(&["check", ".", "--connect"]).ok(),
        &["--plugin-dir ."],
    );
    assert_eq!(sandbox.starts("s"), 0);
    sandbox
        .run(&["check", ".", "--connect", "--plugin-dir", "."])
        .ok();
    assert_eq!(sandbox.starts("s"), 2);
}

#[test]
fn check_reads_a_named_projects_config_that_is_not_in_use() {
    let sandbox = Sandbox::new();
    sandbox.write("project/other.json", "{}");
    sandbox.write("project/inner/.mcp.json", "{broken");
    assert_eq!(
        sandbox.run(&["check", "inner", "--json"]).column("code"),
        ["bad-file"]
    );
    sandbox.write(PROJECT_CONFIG, "{broken");
    let both = sandbox.run(&["check", ".mcp.json", "other.json", "--json"]);
    assert_eq!(both.column("code"), ["bad-file"]);
}
