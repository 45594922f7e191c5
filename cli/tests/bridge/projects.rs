//! A project, from wherever in it the user stands.

use std::os::unix::fs::symlink;

use serde_json::json;
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

const BELOW: &str = "project/src/deep";

fn run_in(sandbox: &Sandbox, folder: &str, words: &str) -> Ran {
    let mut command = sandbox.command(&Vec::from_iter(words.split(' ')));
    Ran::of(command.current_dir(sandbox.path(folder)))
}

/// A repository whose config has the server `s`, and denies `s/echo`.
fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("project/.git/HEAD", "");
    sandbox.write(&format!("{BELOW}/file"), "");
    let servers = json!({"s": sandbox.script("s", "")});
    let config = json!({"mcpServers": servers, "permissions": {"deny": ["s/echo"]}});
    sandbox.write("project/.mcp.json", config);
    sandbox
}

#[test]
fn a_subfolder_has_the_projects_servers_rules_skills_and_lock() {
    let sandbox = repository();
    let skill = "---\nname: a\ndescription: A.\nallowed-tools: s/env\n---\n${CLAUDE_PROJECT_DIR}";
    sandbox.write("project/.claude/skills/a/SKILL.md", skill);
    let run = |words| run_in(&sandbox, BELOW, words);
    let project = format!("{}\n", sandbox.path("project").display());

    assert_has(run("lock --check").failed(), &["`s` was not checked"]);
    run("plugin approve s").ok();
    run("skill approve a").ok();
    assert_has(run("tool call s/echo").failed(), &["denied"]);
    assert_eq!(run("tool call s/env").ok(), project);
    assert_eq!(
        run("--config ../../.mcp.json tool call s/env").ok(),
        project
    );
    assert_has(run("skill show a").ok(), &[&project]);
    run("lock").ok();

    // The approvals and the lock are the project's, and not the subfolder's.
    sandbox.run(&["lock", "--check"]).ok();
    assert_eq!(
        sandbox.run(&["skill", "show", "a", "--json"]).json()["approved"],
        true
    );
}

#[test]
fn the_nearest_config_gives_the_servers_and_each_on_the_way_restricts() {
    let sandbox = repository();
    sandbox.write(
        "project/src/.mcp.json",
        json!({"s": sandbox.script("inner", "")}),
    );
    // This one lies above the repository.
    sandbox.write(".mcp.json", json!({"permissions": {"deny": ["*"]}}));
    run_in(&sandbox, BELOW, "plugin approve s").ok();
    run_in(&sandbox, BELOW, "tool call s/look").ok();
    assert_has(
        run_in(&sandbox, BELOW, "tool call s/echo").failed(),
        &["denied"],
    );
    assert_eq!(sandbox.starts("s"), 0);

    std::fs::remove_dir_all(sandbox.path("project/.git")).unwrap();
    assert_has(
        run_in(&sandbox, BELOW, "tool call s/look").failed(),
        &["unknown tool"],
    );
}

#[test]
fn checking_the_project_from_below_does_not_trust_it() {
    let sandbox = repository();
    for path in ["../..", "../../.mcp.json"] {
        run_in(&sandbox, BELOW, &format!("check --connect {path}")).ok();
    }
    sandbox.write("project/.claude-plugin/plugin.json", json!({"name": "p"}));
    run_in(&sandbox, BELOW, "check --connect ../..").ok();
    assert_eq!(sandbox.starts("s"), 0);
}

#[test]
fn a_path_that_is_typed_in_a_subfolder_keeps_its_meaning() {
    let sandbox = repository();
    run_in(&sandbox, BELOW, "plugin add here --project -- cat file").ok();
    run_in(&sandbox, BELOW, "plugin add any --project --npx package").ok();
    let config: serde_json::Value = sandbox.read("project/.mcp.json").parse().unwrap();
    assert_eq!(config["mcpServers"]["here"]["cwd"], "src/deep");
    assert_eq!(config["mcpServers"]["any"].get("cwd"), None);
}

#[test]
fn a_named_config_brings_its_servers_and_lifts_no_restriction() {
    let sandbox = repository();
    let users = json!({
        "aliases": {"mine": "s"},
        "permissions": {"deny": ["mine/look"]},
        "disabledPlugins": ["wordcount"],
    });
    sandbox.write(USER_CONFIG, users);
    sandbox.write("project/g.json", json!({"s": sandbox.script("s", "")}));
    for config in ["g.json", ".mcp.json"] {
        let listed = sandbox.run(&["--config", config, "tool", "list"]);
        assert_has(listed.ok(), &["s__env"]);
        for gone in ["s__echo", "s__look", "word_count"] {
            assert!(!listed.stdout.contains(gone), "{gone} under {config}");
        }
    }
}

#[test]
fn no_write_follows_a_projects_link_out_of_it() {
    let sandbox = Sandbox::new();
    let outside = sandbox.write("outside.json", r#"{"version": 1}"#);
    symlink(&outside, sandbox.path("project/.mcp.json")).unwrap();
    let refuses = |words| {
        assert_has(
            run_in(&sandbox, "project", words).failed(),
            &["outside the project"],
        );
    };
    refuses("plugin add s --project -- true");
    refuses("--config .mcp.json plugin disable wordcount");

    std::fs::remove_file(sandbox.path("project/.mcp.json")).unwrap();
    sandbox.write("project/.git/HEAD", "");
    sandbox.write("project/g.json", json!({"s": sandbox.script("s", "")}));
    symlink(&outside, sandbox.path("project/g.json.lock")).unwrap();
    symlink("..", sandbox.path("project/up")).unwrap();
    refuses("--config g.json lock");
    refuses("--config up/new.json plugin add s -- true");
    assert_eq!(sandbox.read("outside.json"), r#"{"version": 1}"#);

    // A link that stays inside is followed.
    symlink("g.json", sandbox.path("project/.mcp.json")).unwrap();
    run_in(&sandbox, "project", "plugin add t --project -- true").ok();
    assert_has(&sandbox.read("project/g.json"), &["\"t\""]);
}

#[test]
fn a_config_that_is_a_dangling_link_stops_the_command() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("home/.config/toolbind")).unwrap();
    symlink("/unmounted/mcp.json", sandbox.path(USER_CONFIG)).unwrap();
    for words in ["tool list", "serve", "plugin add s -- true"] {
        assert_has(
            run_in(&sandbox, "project", words).failed(),
            &["leads to /unmounted"],
        );
    }
}

#[test]
fn a_server_that_its_lock_lacks_is_reported() {
    let sandbox = Sandbox::new();
    let lacks = "the lock has no record of the server `renamed`";
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    assert_eq!(sandbox.run(&["check"]).ok(), "");
    sandbox.run(&["lock"]).ok();
    sandbox.configure(json!({"renamed": sandbox.script("s", "")}));
    assert_has(sandbox.run(&["check"]).ok(), &[lacks]);
    let config = sandbox.path(USER_CONFIG);
    assert_has(
        &sandbox
            .run(&["serve", "--config", config.to_str().unwrap()])
            .stderr,
        &[lacks],
    );
}

#[test]
fn a_rule_that_matches_nothing_is_reported_once_its_server_has_listed() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", ""), "off": {"command": "x", "disabled": true}});
    let rules = json!({"deny": ["s/ehco", "hang", "off/x", "activate_skill"]});
    sandbox.write(
        USER_CONFIG,
        json!({"mcpServers": servers, "permissions": rules}),
    );
    assert_eq!(sandbox.run(&["plugin", "list"]).stderr, "");
    let said = sandbox.run(&["tool", "list"]).stderr;
    assert_has(
        &said,
        &["`s/ehco` matches no tool; did you mean `mcp__s__echo`"],
    );
    assert_eq!(said.matches("warning").count(), 1, "{said}");
}
