use std::path::Path;

use serde_json::json;

use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};

fn skill(name: &str, more: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n{more}---\n{body}")
}

#[test]
fn the_readme_shows_what_the_main_job_prints() {
    let ran = Sandbox::new().run(&["skill", "show", "text-report"]);
    let section = &ran.ok()[ran.stdout.find("## Runtime MCP tool bindings").unwrap()..];
    assert!(
        include_str!("../../../README.md").contains(&format!("```text\n{section}```")),
        "{section}"
    );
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
    sandbox.run(&["plugin", "disable", "date"]).ok();
    assert_eq!(
        sandbox.run(&["plugin", "list", "--json"]).column("status"),
        ["disabled", "enabled"]
    );
    assert!(
        sandbox
            .run(&["skill", "show", "text-report"])
            .ok()
            .contains("- `mcp-tool:date/current_date` is unavailable")
    );
    sandbox.run(&["plugin", "enable", "date"]).ok();
    assert!(
        sandbox
            .run(&["skill", "show", "text-report"])
            .ok()
            .contains("→ `mcp__date__current_date`")
    );
}

#[test]
fn named_roots_beat_the_project_which_beats_home() {
    let sandbox = Sandbox::new();
    for root in [
        "home/.claude/skills",
        "project/.agents/skills",
        "project/named",
    ] {
        sandbox.write(&format!("{root}/a/SKILL.md"), skill("a", "", root));
    }
    sandbox.write("project/other/b/SKILL.md", skill("b", "", ""));
    let ran = sandbox.run(&["skill", "show", "a"]);
    assert_eq!(ran.ok(), "project/.agents/skills");
    assert!(ran.stderr.contains("shadowed"), "{ran:?}");
    assert_eq!(
        sandbox
            .run(&["skill", "show", "a", "--skills", "named"])
            .ok(),
        "project/named"
    );
    // Options add up, wherever they stand.
    let listed = sandbox.run(&[
        "--skills", "named", "skill", "--json", "list", "--skills", "other",
    ]);
    assert_eq!(
        listed.column("path")[..2],
        ["named/a/SKILL.md", "other/b/SKILL.md"]
    );
}

#[test]
fn a_projects_skill_grants_only_as_approved() {
    let sandbox = Sandbox::new();
    let write = |body| {
        sandbox.write(
            "project/.claude/skills/a/SKILL.md",
            skill("a", "allowed-tools: mcp__date__*, Bash(git add *)\n", body),
        )
    };
    let grant = || sandbox.run(&["skill", "show", "a", "--json"]).json()["grant"].clone();
    let nothing = json!({"tools": [], "host_entries": []});
    write("One.");
    assert_eq!(grant(), nothing);
    assert!(
        sandbox
            .run(&["skill", "approve", "a"])
            .ok()
            .contains("`mcp__date__*`, `Bash(git add *)`")
    );
    assert_eq!(
        (&grant()["tools"][0]["raw_name"], &grant()["host_entries"]),
        (&json!("current_date"), &json!(["Bash(git add *)"]))
    );
    write("Two.");
    assert_eq!(grant(), nothing);
    write("One.");
    assert_ne!(grant(), nothing);
    sandbox.write("project/.claude/skills/a/steps.md", "More.");
    assert_eq!(grant(), nothing);
}

#[test]
fn arguments_are_filled_in_and_unmet_requirements_block() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "home/.agents/skills/a/SKILL.md",
        skill("a", "", "$1 of $ARGUMENTS"),
    );
    sandbox.write(
        "home/.agents/skills/b/SKILL.md",
        skill("b", "requires: mcp-server:github\n", ""),
    );
    assert_eq!(
        sandbox.run(&["skill", "show", "a", "x", "y z"]).ok(),
        "y z of x y z"
    );
    assert!(
        sandbox
            .run(&["skill", "show", "b"])
            .failed()
            .contains("requires `mcp-server:github`")
    );
}

#[test]
fn check_shows_the_place_and_exits_with_1_only_on_errors() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["check", "--json"]).ok(), "[]\n");
    sandbox.write(
        "project/good/a/SKILL.md",
        skill("a", "", "Use mcp__jira__search, then mcp__jira__edit."),
    );
    sandbox.write(
        "project/bad/b/SKILL.md",
        skill("b", "", "\nCall `mcp__wordcount__word_cuont`."),
    );
    let warned = sandbox.run(&["check", "good", "--json"]);
    assert_eq!(
        (warned.code, warned.column("code")),
        (Some(0), vec!["unknown-server".into()])
    );
    let failed = sandbox.run(&["check", "bad"]);
    insta::assert_snapshot!(format!("{}{}", failed.stdout, failed.failed()));
    let found = &sandbox.run(&["check", "bad/b/SKILL.md", "--json"]).json()[0];
    assert_eq!(
        json!([found["severity"], found["file"], found["line"]]),
        json!(["error", "bad/b/SKILL.md", 6])
    );
}

#[test]
fn check_reports_idle_rules_and_broken_configs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        USER_CONFIG,
        json!({"permissions": {"deny": ["mcp__date__current_dat"]}}),
    );
    assert_eq!(
        sandbox.run(&["check", "--json"]).column("code"),
        ["idle-rule"]
    );
    sandbox.write(USER_CONFIG, "{\n\"permissions\": ");
    let ran = sandbox.run(&["check", "--json"]);
    assert_eq!(
        (ran.code, ran.column("code")),
        (Some(1), vec!["bad-file".into()])
    );
}

#[test]
#[ignore = "needs the corpus"]
fn real_skills_list_and_render() {
    let root =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus/skills/anthropics+skills");
    let (sandbox, folder) = (Sandbox::new(), root.to_str().unwrap());
    let listed = sandbox.run(&["skill", "list", "--json", "--skills", folder]);
    let real: Vec<_> = listed
        .column("name")
        .into_iter()
        .zip(listed.column("path"))
        .filter(|(name, _)| name != "text-report")
        .collect();
    assert_eq!(
        real.len(),
        root.read_dir()
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().path().is_dir())
            .count()
    );
    for (name, path) in real {
        let source = std::fs::read_to_string(path).unwrap();
        let body = source.split_once("\n---\n").unwrap().1;
        assert!(
            sandbox
                .run(&["skill", "show", &name, "--skills", folder])
                .ok()
                .starts_with(body),
            "{name}"
        );
    }
}

#[test]
fn check_fails_on_a_folder_with_nothing_to_check() {
    let sandbox = Sandbox::new();
    sandbox.write("project/notes/README.md", "No skill.");
    sandbox.write(
        "project/.mcp.json",
        r#"{"s": {"command": "${UNSET_HERE}"}}"#,
    );
    sandbox.run(&["check", "."]).ok();
    sandbox.write("project/good/a/SKILL.md", skill("a", "", "Text."));
    let ran = sandbox.run(&["check", "good", "notes", "--json"]);
    assert_eq!(ran.code, Some(1));
    assert_eq!(ran.column("code"), ["unusable-server", "nothing-found"]);
    assert_eq!(ran.column("file")[1], "notes");
}
