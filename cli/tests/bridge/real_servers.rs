//! Servers that other people wrote, and one in plain Python.

use std::path::PathBuf;

use serde_json::{Value, json};

use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

#[test]
#[ignore = "needs the outside programs in TOOLBIND_INTEROP"]
fn five_real_servers_are_listed_called_bound_and_locked() {
    let interop = PathBuf::from(std::env::var_os("TOOLBIND_INTEROP").expect("TOOLBIND_INTEROP"));
    let folders = ["node/bin", "npm/node_modules/.bin", "py/bin"].map(|it| interop.join(it));
    let path = format!(
        "{}:{}",
        std::env::join_paths(folders).unwrap().display(),
        env!("PATH")
    );
    let sandbox = Sandbox::new();
    let files = sandbox.path("files");
    sandbox.write("files/hello.txt", "hello");
    Ran::of(sandbox.program("git").arg("init").arg(&files)).ok();
    let config = "
plugins:
  mcp-plugin:
    servers:
      # A subprocess that speaks MCP on stdin and stdout.
      - name: filesystem
        command: mcp-server-filesystem
        args: [\"$FILES\"]
      - {name: memory, command: mcp-server-memory, env: {MEMORY_FILE_PATH: $HOME/memory.jsonl}}
      - {name: everything, command: mcp-server-everything}
      - {name: time, command: mcp-server-time}
      - {name: git, command: mcp-server-git}
";
    sandbox.write("project/config.yaml", config);
    let run = |args: &[&str]| {
        let mut command = sandbox.command(&["--config", "config.yaml"]);
        Ran::of(command.args(args).env("PATH", &path).env("FILES", &files))
    };
    let servers = run(&["tool", "list", "--json"]).column("server");
    for (server, least) in [
        ("filesystem", 14),
        ("memory", 9),
        ("everything", 13),
        ("time", 2),
        ("git", 12),
    ] {
        assert!(
            servers.iter().filter(|it| *it == server).count() >= least,
            "{server}: {servers:?}"
        );
    }
    let entity = json!({"entities": [{"name": "Ann", "entityType": "person", "observations": []}]});
    for (tool, arguments, expected) in [
        (
            "filesystem.list_directory",
            json!({"path": files}),
            "[FILE] hello.txt",
        ),
        ("memory/create_entities", entity, "Ann"),
        ("mcp__memory__read_graph", json!({}), "Ann"),
        ("everything/get-sum", json!({"a": 2, "b": 40}), "42"),
        ("everything/get-tiny-image", json!({}), "image/png"),
        (
            "time/get_current_time",
            json!({"timezone": "UTC"}),
            "datetime",
        ),
        ("git/git_status", json!({"repo_path": files}), "hello.txt"),
    ] {
        assert_has(
            run(&["tool", "call", tool, &arguments.to_string(), "--json"]).ok(),
            &[expected],
        );
    }
    let skill = "---\nname: survey\ndescription: Survey a folder.\nallowed-tools: mcp__git__git_status\n---\nCall `filesystem.list_directory`, then `git/git_status`.";
    sandbox.write("home/.agents/skills/survey/SKILL.md", skill);
    let bound = run(&["skill", "show", "survey"]);
    assert_has(
        bound.ok(),
        &[
            "`filesystem/list_directory` → `mcp__filesystem__list_directory`",
            "`git/git_status` → `mcp__git__git_status`",
        ],
    );

    run(&["lock"]).ok();
    assert_eq!(run(&["lock", "--check"]).ok(), "");
    // Without its PATH, no server could start.
    let offline = |args: &[&str]| sandbox.run(&[&["--config", "config.yaml"], args].concat());
    assert_eq!(
        offline(&["tool", "list", "--json"]).column("server"),
        servers
    );
    assert_eq!(offline(&["skill", "show", "survey"]).ok(), bound.ok());
    offline(&["check"]).ok();
}

#[test]
#[ignore = "needs Python"]
fn a_dependency_free_python_server_is_added_and_called() {
    let sandbox = Sandbox::new();
    sandbox.write("project/shout.py", include_str!("shout.py"));
    sandbox
        .run(&["plugin", "add", "shout", "--python", "shout.py"])
        .ok();
    assert_eq!(
        sandbox.rows("shout", &["--connect"])[0]["tools"],
        Value::from(1)
    );
    let mut call = sandbox.command(&["tool", "call", "mcp__shout__shout", r#"{"text": "hi"}"#]);
    assert_eq!(Ran::of(call.current_dir(sandbox.path("home"))).ok(), "HI\n");
}
