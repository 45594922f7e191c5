//! Bound copies in a host's own folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

use crate::client::{Client, GEMINI, bound_name, write_skill};

const COPY: &str = "project/.claude/skills/peek/SKILL.md";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"my-s": sandbox.script("s", "")}));
    write_skill(
        &sandbox,
        "project/src",
        "peek",
        "Use `mcp__my-s__look`, in ${CLAUDE_SKILL_DIR}.",
    );
    let script = sandbox.write("project/src/peek/scripts/run.sh", "true");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
}

fn export(sandbox: &Sandbox, options: &str) -> Ran {
    let words = format!("skill export peek --skills src {options}");
    sandbox.run(&Vec::from_iter(words.split(' ')))
}

fn stale(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let ran = sandbox.run(&[&["check", "--json"], args].concat());
    let mut findings = ran.json().as_array().unwrap().clone();
    findings.retain(|it| {
        it["file"].as_str().is_some_and(|it| it.contains("/peek/"))
            && it["code"] != "unlisted-server"
    });
    findings
        .iter()
        .map(|it| format!("{} {}", it["severity"], it["code"]).replace('"', ""))
        .collect()
}

#[test]
fn a_copy_has_the_hosts_names_and_the_skills_files() {
    let sandbox = sandbox();
    sandbox.write("project/src/peek/.gitignore", "key.json");
    assert_has(
        export(&sandbox, "--host claude --dry-run").ok(),
        &["would write"],
    );
    assert!(!sandbox.path("project/.claude").exists());
    export(&sandbox, "--host claude").ok();
    let copy = sandbox.read(COPY);
    assert_eq!(bound_name(&copy, "my-s/look"), "mcp__toolbind__my-s__look");
    assert_has(&copy, &["in ${CLAUDE_SKILL_DIR}."]);
    let ignored = sandbox.read("project/.claude/skills/peek/.gitignore");
    assert_eq!(ignored, "key.json");
    let script = sandbox.path("project/.claude/skills/peek/scripts/run.sh");
    assert_eq!(
        script.metadata().unwrap().permissions().mode() & 0o111,
        0o111
    );

    sandbox.run(&["install", "codex", "--as", "my-tools"]).ok();
    export(&sandbox, "--host codex --user").ok();
    let copy = sandbox.read("home/.agents/skills/peek/SKILL.md");
    assert_eq!(bound_name(&copy, "my-s/look"), "mcp__my_tools__my_s__look");
    assert_has(&copy, &["/home/.agents/skills/peek."]);
    // The host has these already.
    assert_eq!(
        Client::start(&sandbox, GEMINI, "--installed").instructions,
        "Servers: my-s."
    );
}

#[test]
fn a_folder_that_two_hosts_read_gets_names_that_are_true_in_both() {
    let sandbox = sandbox();
    export(&sandbox, "--host codex").ok();
    export(&sandbox, "--host gemini").ok();
    let copy = sandbox.read("project/.agents/skills/peek/SKILL.md");
    assert_eq!(bound_name(&copy, "my-s/look"), "my-s__look");
    assert_has(&copy, &["or ends with"]);
}

#[test]
fn no_file_is_overwritten_or_removed_unless_export_wrote_it() {
    let sandbox = sandbox();
    let refused = || {
        assert_has(
            export(&sandbox, "--host claude").failed(),
            &["not overwritten"],
        );
    };
    sandbox.write(COPY, "mine");
    refused();
    assert_eq!(sandbox.read(COPY), "mine");
    assert!(!sandbox.path("project/.claude/skills/peek/scripts").exists());

    fs::remove_file(sandbox.path(COPY)).unwrap();
    let link = sandbox.path("project/.claude/skills/peek/scripts");
    symlink(sandbox.path("home"), &link).unwrap();
    refused();
    fs::remove_file(link).unwrap();

    sandbox.write("project/src/peek/old.md", "old");
    export(&sandbox, "--host claude").ok();
    sandbox.write("project/.claude/skills/peek/mine.md", "mine");
    fs::remove_file(sandbox.path("project/src/peek/old.md")).unwrap();
    export(&sandbox, "--host claude").ok();
    assert!(!sandbox.path("project/.claude/skills/peek/old.md").exists());
    assert_eq!(sandbox.read("project/.claude/skills/peek/mine.md"), "mine");

    sandbox.write(COPY, sandbox.read(COPY) + "My own line.");
    refused();
    assert_eq!(stale(&sandbox, &[]), ["warning stale-export"]);
}

#[test]
fn check_fails_once_the_skill_its_files_or_its_tools_have_changed() {
    let changes: [fn(&Sandbox); 5] = [
        |it| write_skill(it, "project/src", "peek", "Use `mcp__my-s__look` twice."),
        |it| _ = it.write("project/src/peek/scripts/run.sh", "false"),
        |it| it.configure(json!({"renamed": it.script("s", "")})),
        |it| {
            it.run(&["rule", "deny", "my-s/look"]).ok();
            it.run(&["lock"]).ok();
        },
        |it| {
            it.run(&["install", "claude", "--as", "tb"]).ok();
            it.run(&["lock"]).ok();
        },
    ];
    for change in changes {
        let sandbox = sandbox();
        export(&sandbox, "--host claude").ok();
        export(&sandbox, "--host claude --out ../out").ok();
        for args in [&[][..], &["--connect"], &["../out"]] {
            assert_eq!(stale(&sandbox, args), [""; 0], "{args:?}");
        }
        change(&sandbox);
        for args in [&[][..], &["../out"]] {
            assert_eq!(stale(&sandbox, args), ["error stale-export"], "{args:?}");
        }
        export(&sandbox, "--host claude").ok();
        assert_eq!(stale(&sandbox, &[]), [""; 0]);
    }
}

#[test]
fn a_copy_forbids_what_its_original_did_and_allows_no_more() {
    let sandbox = sandbox();
    let skill = "---\nname: tidy\ndescription: Tidies.\nallowed-tools: Bash(ls *) mcp__my-s__look\n\
                 disallowed-tools: mcp__my-s__crash\nhooks: {Stop: []}\n---\nTidy.\n";
    sandbox.write("project/.agents/skills/tidy/SKILL.md", skill);
    let copy = || {
        sandbox
            .run(&["skill", "export", "tidy", "--host", "claude", "--user"])
            .ok();
        sandbox.read("home/.claude/skills/tidy/SKILL.md")
    };
    let unapproved = copy();
    assert_has(
        &unapproved,
        &["disallowed-tools: \"mcp__my-s__crash mcp__toolbind__my-s__crash\""],
    );
    assert!(!unapproved.contains("\nallowed-tools") && !unapproved.contains("hooks"));
    sandbox.run(&["skill", "approve", "tidy"]).ok();
    assert_has(
        &copy(),
        &[
            "\nallowed-tools: \"Bash(ls *) mcp__toolbind__my-s__look\"",
            "hooks",
        ],
    );
    sandbox.configure(json!({"my-s": {"command": "is-down"}}));
    assert_has(&copy(), &["mcp__toolbind__my-s__crash\""]);
}

#[test]
fn an_original_that_the_host_loads_itself_is_pointed_out() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "home/.claude/skills", "mine", "Look.");
    let args = ["skill", "export", "mine", "--host", "claude", "--user"];
    let ran = sandbox.run(&args[..5]);
    assert_has(ran.ok(), &["wrote"]);
    assert_has(&ran.stderr, &["loads the unbound"]);
    assert_has(sandbox.run(&args).failed(), &["loads the unbound"]);
}
