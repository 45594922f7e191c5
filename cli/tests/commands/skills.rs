//! `skill` and `check`, with the linked plugins.

use std::path::Path;

use serde_json::json;
use toolbind_testbed::outside::shared;
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

/// Writes the skill `name` into the folder `root`. `more_keys` are lines of its front matter.
fn write_skill(sandbox: &Sandbox, root: &str, name: &str, more_keys: &str, body: &str) {
    let text = format!("---\nname: {name}\ndescription: About {name}.\n{more_keys}---\n{body}");
    sandbox.write(&format!("{root}/{name}/SKILL.md"), text);
}

#[test]
fn the_readme_shows_what_the_main_job_prints() {
    let ran = Sandbox::new().run(&["skill", "show", "text-report"]);
    let start = ran.ok().find("## Runtime MCP tool bindings").unwrap();
    let block = format!("```text\n{}```", &ran.stdout[start..]);
    let readme = include_str!("../../../README.md");
    assert!(readme.contains(&block), "{block}");
}

#[test]
fn a_mistyped_skills_folder_is_an_error() {
    for command in [&["skill", "list"][..], &["skill", "show", "text-report"]] {
        let ran = Sandbox::new().run(&[command, &["--skills", "skils"]].concat());
        assert_eq!(ran.failed(), "error: there is no skills folder skils\n");
    }
}

#[test]
fn a_disabled_plugin_shows_as_unavailable_until_it_is_enabled() {
    let sandbox = Sandbox::new();
    let show = || sandbox.run(&["skill", "show", "text-report"]);
    sandbox.run(&["plugin", "disable", "date"]).ok();
    let plugins = sandbox.run(&["plugin", "list", "--json"]);
    assert_eq!(plugins.column("status"), ["disabled", "enabled"]);
    let unavailable = "- `mcp-tool:date/current_date` is unavailable";
    assert_has(show().ok(), &[unavailable]);

    sandbox.run(&["plugin", "enable", "date"]).ok();
    assert_has(show().ok(), &["→ `mcp__date__current_date`"]);
}

#[test]
fn named_roots_beat_the_project_which_beats_home() {
    let sandbox = Sandbox::new();
    for root in [
        "home/.claude/skills",
        "project/.agents/skills",
        "project/named",
    ] {
        write_skill(&sandbox, root, "a", "", root);
    }
    write_skill(&sandbox, "project/other", "b", "", "");
    let by_default = sandbox.run(&["skill", "show", "a"]);
    assert_eq!(by_default.ok(), "project/.agents/skills");
    assert_has(&by_default.stderr, &["shadowed"]);
    let named = sandbox.run(&["skill", "show", "a", "--skills", "named"]);
    assert_eq!(named.ok(), "project/named");

    // Options add up, wherever they stand.
    let listed = sandbox.run(&[
        "--skills", "named", "skill", "--json", "list", "--skills", "other",
    ]);
    let paths = listed.column("path");
    assert_eq!(paths[..2], ["named/a/SKILL.md", "other/b/SKILL.md"]);
}

#[test]
fn a_projects_skill_grants_only_as_approved() {
    let sandbox = Sandbox::new();
    let allowed = "allowed-tools: mcp__date__*, Bash(git add *)\n";
    let set_body = |body| write_skill(&sandbox, "project/.claude/skills", "a", allowed, body);
    let grant = || sandbox.run(&["skill", "show", "a", "--json"]).json()["grant"].clone();
    let nothing = json!({"tools": [], "host_entries": []});
    set_body("One.");
    assert_eq!(grant(), nothing);

    let approval = sandbox.run(&["skill", "approve", "a"]);
    assert_has(approval.ok(), &["`mcp__date__*`, `Bash(git add *)`"]);
    assert_eq!(grant()["tools"][0]["raw_name"], "current_date");
    assert_eq!(grant()["host_entries"], json!(["Bash(git add *)"]));

    set_body("Two.");
    assert_eq!(grant(), nothing);
    set_body("One.");
    assert_ne!(grant(), nothing);
    sandbox.write("project/.claude/skills/a/steps.md", "More.");
    assert_eq!(grant(), nothing);
}

#[test]
fn arguments_are_filled_in_and_unmet_requirements_block() {
    let sandbox = Sandbox::new();
    let root = "home/.agents/skills";
    write_skill(&sandbox, root, "a", "", "$1 of $ARGUMENTS");
    write_skill(&sandbox, root, "b", "requires: mcp-server:github\n", "");
    let filled = sandbox.run(&["skill", "show", "a", "x", "y z"]);
    assert_eq!(filled.ok(), "y z of x y z");
    let blocked = sandbox.run(&["skill", "show", "b"]);
    assert_has(blocked.failed(), &["requires `mcp-server:github`"]);
}

#[test]
fn check_shows_the_place_and_exits_with_1_only_on_errors() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["check", "--json"]).ok(), "[]\n");
    let unknown_server = "Use mcp__jira__search, then mcp__jira__edit.";
    let mistyped_tool = "\nCall `mcp__wordcount__word_cuont`.";
    write_skill(&sandbox, "project/good", "a", "", unknown_server);
    write_skill(&sandbox, "project/bad", "b", "", mistyped_tool);

    let warned = sandbox.run(&["check", "good", "--json"]);
    assert_eq!(warned.code, Some(0));
    assert_eq!(warned.column("code"), ["unknown-server"]);

    let failed = sandbox.run(&["check", "bad"]);
    insta::assert_snapshot!(format!("{}{}", failed.stdout, failed.failed()));
    let found = &sandbox.run(&["check", "bad/b/SKILL.md", "--json"]).json()[0];
    assert_eq!(found["severity"], "error");
    assert_eq!(found["file"], "bad/b/SKILL.md");
    assert_eq!(found["line"], 6);
}

#[test]
fn check_reports_idle_rules_and_broken_configs() {
    let sandbox = Sandbox::new();
    let rules = json!({"deny": ["mcp__date__current_dat"]});
    sandbox.write(USER_CONFIG, json!({"permissions": rules}));
    let idle = sandbox.run(&["check", "--json"]);
    assert_eq!(idle.column("code"), ["idle-rule"]);

    sandbox.write(USER_CONFIG, "{\n\"permissions\": ");
    let broken = sandbox.run(&["check", "--json"]);
    assert_eq!(broken.code, Some(1));
    assert_eq!(broken.column("code"), ["bad-file"]);
}

fn count_folders(parent: &Path) -> usize {
    let paths = parent.read_dir().unwrap().map(|it| it.unwrap().path());
    paths.filter(|path| path.is_dir()).count()
}

#[test]
#[ignore = "needs the corpus"]
fn real_skills_list_and_render() {
    let root = shared("corpus/skills/anthropics+skills");
    let folder = root.to_str().unwrap();
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["skill", "list", "--json", "--skills", folder]);
    let all = listed.column("name").into_iter().zip(listed.column("path"));
    // `text-report` is the skill of a linked plugin.
    let real: Vec<_> = all.filter(|(name, _)| name != "text-report").collect();
    assert_eq!(real.len(), count_folders(&root));
    for (name, path) in real {
        let source = std::fs::read_to_string(path).unwrap();
        let (_, body) = source.split_once("\n---\n").unwrap();
        let shown = sandbox.run(&["skill", "show", &name, "--skills", folder]);
        assert!(shown.ok().starts_with(body), "{name}");
    }
}

#[test]
fn check_fails_on_a_folder_with_nothing_to_check() {
    let sandbox = Sandbox::new();
    sandbox.write("project/notes/README.md", "No skill.");
    let config = r#"{"s": {"command": "${UNSET_HERE}"}}"#;
    sandbox.write("project/.mcp.json", config);
    sandbox.run(&["check", "."]).ok();

    write_skill(&sandbox, "project/good", "a", "", "Text.");
    let ran = sandbox.run(&["check", "good", "notes", "--json"]);
    assert_eq!(ran.code, Some(1));
    assert_eq!(ran.column("code"), ["unusable-server", "nothing-found"]);
    assert_eq!(ran.column("file")[1], "notes");
}

#[test]
fn check_looks_into_hosts_folders_but_into_no_other_hidden_one() {
    let sandbox = Sandbox::new();
    let broken = "---\nname: a\ndescription: A.\n---\nCall mcp__wordcount__gone.";
    sandbox.write("project/.trash/skills/a/SKILL.md", broken);
    sandbox.write("project/.claude/worktrees/old/a/SKILL.md", broken);
    sandbox.write("project/app/.claude/skills/a/SKILL.md", broken);
    let files = sandbox.run(&["check", ".", "--json"]).column("file");
    assert_eq!(files, ["./app/.claude/skills/a/SKILL.md"]);
}
