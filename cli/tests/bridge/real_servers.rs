//! Servers that other people wrote, and one in plain Python.

use std::process::Command;

use serde_json::{Value, json};
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

const CONFIG: &str = r#"
plugins:
  mcp-plugin:
    servers:
      # A subprocess that speaks MCP on stdin and stdout.
      - name: filesystem
        command: mcp-server-filesystem
        args: ["$FILES"]
      - {name: memory, command: mcp-server-memory, env: {MEMORY_FILE_PATH: $HOME/memory.jsonl}}
      - {name: everything, command: mcp-server-everything}
      - {name: time, command: mcp-server-time}
      - {name: git, command: mcp-server-git}
"#;

const SKILL: &str = "\
---
name: survey
description: Survey a folder.
allowed-tools: mcp__git__git_status
---
Call `filesystem.list_directory`, then `git/git_status`.";

/// A project with the five servers, and the git repository `files` for them to look at.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("project/config.yaml", CONFIG);
    sandbox.write("files/hello.txt", "hello");
    let files = sandbox.path("files");
    Ran::of(sandbox.program("git").arg("init").arg(files)).ok();
    sandbox
}

fn command(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = sandbox.command(&["--config", "config.yaml"]);
    command.args(args);
    command
}

/// Runs a command that has the servers on its `PATH`.
fn run(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let folders = ["node/bin", "npm/node_modules/.bin", "py/bin"].map(|it| interop().join(it));
    let folders = std::env::join_paths(folders).unwrap();
    let mut command = command(sandbox, args);
    command.env("PATH", format!("{}:{}", folders.display(), env!("PATH")));
    command.env("FILES", sandbox.path("files"));
    Ran::of(&mut command)
}

/// Runs a command that does not, so that it can start none of them.
fn run_offline(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(&mut command(sandbox, args))
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn five_real_servers_are_called() {
    let sandbox = project();
    let files = sandbox.path("files");
    let assert_answers = |tool, arguments: Value, expected| {
        let arguments = arguments.to_string();
        let ran = run(&sandbox, &["tool", "call", tool, &arguments, "--json"]);
        assert_has(ran.ok(), &[expected]);
    };
    let folder = json!({"path": files});
    assert_answers("filesystem.list_directory", folder, "[FILE] hello.txt");
    let ann = json!({"name": "Ann", "entityType": "person", "observations": []});
    assert_answers("memory/create_entities", json!({"entities": [ann]}), "Ann");
    assert_answers("mcp__memory__read_graph", json!({}), "Ann");
    assert_answers("everything/get-sum", json!({"a": 2, "b": 40}), "42");
    assert_answers("everything/get-tiny-image", json!({}), "image/png");
    let zone = json!({"timezone": "UTC"});
    assert_answers("time/get_current_time", zone, "datetime");
    assert_answers("git/git_status", json!({"repo_path": files}), "hello.txt");
}

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn five_real_servers_are_listed_and_bound_alike_when_running_and_when_locked() {
    let sandbox = project();
    let list = ["tool", "list", "--json"];
    let servers = run(&sandbox, &list).column("server");
    for (server, least) in [
        ("filesystem", 14),
        ("memory", 9),
        ("everything", 13),
        ("time", 2),
        ("git", 12),
    ] {
        let tools = servers.iter().filter(|it| *it == server).count();
        assert!(tools >= least, "{server}: {servers:?}");
    }

    sandbox.write("home/.agents/skills/survey/SKILL.md", SKILL);
    let show = ["skill", "show", "survey"];
    let bound = run(&sandbox, &show);
    let bindings = [
        "`filesystem/list_directory` → `mcp__filesystem__list_directory`",
        "`git/git_status` → `mcp__git__git_status`",
    ];
    assert_has(bound.ok(), &bindings);

    run(&sandbox, &["lock"]).ok();
    assert_eq!(run(&sandbox, &["lock", "--check"]).ok(), "");
    assert_eq!(run_offline(&sandbox, &list).column("server"), servers);
    assert_eq!(run_offline(&sandbox, &show).ok(), bound.ok());
    run_offline(&sandbox, &["check"]).ok();
}

#[test]
#[ignore = "needs Python"]
fn a_dependency_free_python_server_is_added_and_called() {
    let sandbox = Sandbox::new();
    sandbox.write("project/shout.py", include_str!("shout.py"));
    let add = ["plugin", "add", "shout", "--python", "shout.py"];
    sandbox.run(&add).ok();
    assert_eq!(sandbox.rows("shout", &["--connect"])[0]["tools"], 1);

    let mut call = sandbox.command(&["tool", "call", "mcp__shout__shout", r#"{"text": "hi"}"#]);
    call.current_dir(sandbox.path("home"));
    assert_eq!(Ran::of(&mut call).ok(), "HI\n");
}
