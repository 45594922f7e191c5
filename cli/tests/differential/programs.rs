//! Starts the official servers in a sandbox, directly or behind the gateway.

use std::process::Command;

use serde_json::{Value, json};
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::{Ran, Sandbox};

/// A sandbox whose project is a git repository with one commit and one change.
pub(crate) fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("preload.cjs", include_str!("preload.cjs"));
    sandbox.write("home/.gitconfig", "[user]\nname = Ann\nemail = a@b.test");
    sandbox.write("project/hello.txt", "hello\n");
    sandbox.write("project/dot.png", "not much of an image");
    for args in [&["init"][..], &["add", "."], &["commit", "-m", "Greet"]] {
        Ran::of(sandbox.program("git").args(args)).ok();
    }
    sandbox.write("project/hello.txt", "héllo\t\"wörld\" 🌍\n");
    sandbox
}

/// The config entry of an official server on stdio.
pub(crate) fn entry(sandbox: &Sandbox, server: &str) -> Value {
    if ["time", "git"].contains(&server) {
        let program = interop().join(format!("py/bin/mcp-server-{server}"));
        return json!({"command": program, "args": [], "env": {}});
    }
    let program = interop().join(format!("npm/node_modules/.bin/mcp-server-{server}"));
    json!({
        "command": interop().join("node/bin/node"),
        "args": ["--require", sandbox.path("preload.cjs"), program],
        "env": {"MEMORY_FILE_PATH": sandbox.path("home/memory.jsonl")},
    })
}

/// Like [`entry`], but the filesystem server needs no roots to see the project.
pub(crate) fn ready_entry(sandbox: &Sandbox, server: &str) -> Value {
    let mut entry = entry(sandbox, server);
    if server == "filesystem" {
        let args = entry["args"].as_array_mut().unwrap();
        args.push(json!(sandbox.path("project")));
    }
    entry
}

/// The program of an entry.
pub(crate) fn direct(sandbox: &Sandbox, entry: &Value) -> Command {
    let mut command = sandbox.program(entry["command"].as_str().unwrap());
    for arg in entry["args"].as_array().unwrap() {
        command.arg(arg.as_str().unwrap());
    }
    for (name, value) in entry["env"].as_object().unwrap() {
        command.env(name, value.as_str().unwrap());
    }
    command
}

/// A `toolbind` command that has these servers and no others.
pub(crate) fn toolbind(sandbox: &Sandbox, args: &[&str], servers: Value) -> Command {
    let config = json!({"mcpServers": servers, "disabledPlugins": ["date", "wordcount"]});
    let mut command = sandbox.command(args);
    command.arg("--config");
    command.arg(sandbox.write("config.json", config));
    command
}
