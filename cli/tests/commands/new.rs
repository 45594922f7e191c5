//! `new`. Cargo only reads the workspaces here; `.ci/outside` builds and runs them.

use std::path::Path;

use serde_json::Value;
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

fn metadata(sandbox: &Sandbox, folder: &str) -> Value {
    let mut cargo = sandbox.program(env!("CARGO"));
    cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .env("CARGO_HOME", sandbox.path("home/.cargo"))
        .current_dir(sandbox.path(folder));
    let ran = Ran::of(&mut cargo);
    assert_eq!(ran.stderr, "");
    ran.json()
}

fn agent_in(sandbox: &Sandbox, folder: &str) -> Value {
    let metadata = metadata(sandbox, folder);
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    assert_eq!(packages.len(), 2);
    packages.find(|it| it["name"] != "text").unwrap().clone()
}

fn dependency<'a>(package: &'a Value, name: &str) -> &'a Value {
    let mut all = package["dependencies"].as_array().unwrap().iter();
    all.find(|it| it["name"] == name).unwrap()
}

#[test]
fn the_workspace_depends_on_the_clone_that_the_program_was_built_from() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["new", "demo"]);
    assert_has(ran.ok(), &["`demo`", "\n  cd demo\n  cargo test\n"]);
    let agent = agent_in(&sandbox, "project/demo");
    let cli = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path_of = |name| Path::new(dependency(&agent, name)["path"].as_str().unwrap());
    assert_eq!(path_of("toolbind-cli"), cli);
    assert_eq!(path_of("toolbind"), cli.parent().unwrap());
    assert!(sandbox.read("project/demo/Cargo.lock").contains("tokio"));
}

#[test]
fn the_readme_opens_with_the_plugin_that_is_made() {
    let sandbox = Sandbox::new();
    sandbox.run(&["new", "demo"]).ok();
    let (_, below) = include_str!("../../../README.md")
        .split_once("```rust\n")
        .unwrap();
    let (block, _) = below.split_once("```").unwrap();
    assert_has(
        &sandbox.read("project/demo/plugins/text/src/lib.rs"),
        &[block],
    );
}

#[test]
fn another_source_can_be_named() {
    let sandbox = Sandbox::new();
    for (folder, name) in [(".", "toolbind"), ("cli", "toolbind-cli")] {
        let manifest = format!("package.name = \"{name}\"\nlib.path = \"lib.rs\"");
        let manifest = manifest + "\npackage.edition = \"2024\"";
        sandbox.write(
            &format!("project/it's {{library}}/{folder}/Cargo.toml"),
            manifest,
        );
    }
    let clone = sandbox.path("project/it's {library}/cli");
    for (folder, source, key, expected) in [
        ("a", "0.3", "req", "^0.3"),
        (
            "b",
            "file:///repo#abc",
            "source",
            "git+file:///repo?rev=abc",
        ),
        ("c", "file:///repo", "source", "git+file:///repo"),
        ("d", "it's {library}", "path", clone.to_str().unwrap()),
    ] {
        sandbox.run(&["new", folder, "--toolbind", source]).ok();
        let agent = agent_in(&sandbox, &format!("project/{folder}"));
        assert_eq!(dependency(&agent, "toolbind-cli")[key], expected);
    }
    let ran = sandbox.run(&["new", "e", "--toolbind", "a"]);
    assert_has(ran.failed(), &["there is no toolbind at `a`"]);
    assert!(!sandbox.path("project/e").exists());
}

#[test]
fn any_folder_gives_a_package_that_cargo_takes() {
    for (typed, package, step) in [
        ("My Agent.v2", "my-agent-v2", "cd 'My Agent.v2'"),
        ("snake_case", "snake_case", "cd snake_case"),
        ("fn", "fn", "cd fn"),
        ("text", "my-text", "cd text"),
        ("deps", "my-deps", "cd deps"),
        ("toolbind", "my-toolbind", "cd toolbind"),
        ("3d", "my-3d", "cd 3d"),
        ("助手", "agent", "cd 助手"),
        ("./-x", "x", "cd ./-x"),
        ("a/b/", "b", "cd a/b"),
        ("../x", "x", "/x\n  cargo test"),
        (".", "project", "Next:\n\n  cargo test"),
    ] {
        let sandbox = Sandbox::new();
        assert_has(sandbox.run(&["new", typed]).ok(), &[step]);
        let agent = agent_in(&sandbox, &format!("project/{typed}"));
        assert_eq!(agent["name"], package);
    }
}

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("project/taken/notes", "mine");
    for typed in ["taken", "taken/notes", "taken/missing/..", "."] {
        let ran = sandbox.run(&["new", typed]);
        assert_has(ran.failed(), &["cannot make a workspace in"]);
    }
    assert_eq!(sandbox.read("project/taken/notes"), "mine");
    assert_eq!(sandbox.path("project/taken").read_dir().unwrap().count(), 1);
}

#[test]
fn a_workspace_around_it_keeps_working() {
    let sandbox = Sandbox::new();
    let outer = "[workspace]\nresolver = '3'\nmembers = [\n  # It's all ours.\n  './crates/*',\n]\n\
                 exclude = [\"crates/apart\"]\n";
    sandbox.write("project/Cargo.toml", outer);
    let ran = sandbox.run(&["new", "crates/member"]);
    assert_has(ran.failed(), &["cover `crates/member`", "`exclude`"]);
    for folder in ["beside", "crates/apart"] {
        sandbox.run(&["new", folder]).ok();
        agent_in(&sandbox, &format!("project/{folder}"));
    }
    assert_eq!(
        metadata(&sandbox, "project")["packages"],
        Value::Array(vec![])
    );
}
