//! Lays the stored files out in a sandbox, where release 0.1.0 left them.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::scripted::ARGS;

const APPROVALS: &str = "home/.config/toolbind/approvals.json";
pub(crate) const DATA: &str = "home/.local/share/toolbind";

pub(crate) fn stored(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/stored");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

pub(crate) fn stored_json(name: &str) -> Value {
    stored(name).parse().unwrap()
}

pub(crate) fn sha256(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A project with the approved and locked server `notes`, and the approved skill `triage`.
pub(crate) fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("project/.mcp.json", stored("project.mcp.json"));
    sandbox.write("project/toolbind.lock", stored("toolbind.lock"));
    for file in ["triage/SKILL.md", "triage/references/order.md"] {
        sandbox.write(&format!("project/.claude/skills/{file}"), stored(file));
    }
    let folder = sandbox.path("project");
    let approvals = stored("approvals.json").replace("PROJECT", folder.to_str().unwrap());
    sandbox.write(APPROVALS, approvals);
    write_launcher(&sandbox);
    set_live_tools(&sandbox, &locked_tools());
    sandbox
}

/// Writes the program that the stored configs start as `NOTES_SERVER`: a scripted server.
fn write_launcher(sandbox: &Sandbox) {
    let script = format!(
        "#!/bin/sh\nQUIRKS=only-changed JOURNAL='{}' exec '{}' {}\n",
        sandbox.path("notes").display(),
        std::env::current_exe().unwrap().display(),
        ARGS.join(" ")
    );
    let path = sandbox.write("notes-server", script);
    std::fs::set_permissions(path, Permissions::from_mode(0o700)).unwrap();
}

pub(crate) fn locked_tools() -> Vec<Value> {
    let lock = stored_json("toolbind.lock");
    let tools = lock["servers"]["notes"]["tools"].as_object().unwrap();
    tools.values().cloned().collect()
}

/// Sets what the server lists when it is started.
pub(crate) fn set_live_tools(sandbox: &Sandbox, tools: &[Value]) {
    sandbox.write("notes.tools", Value::from(tools));
}

/// Runs a command whose words are split at blanks.
pub(crate) fn run(sandbox: &Sandbox, words: &str) -> Ran {
    let mut command = sandbox.command(&[]);
    command
        .args(words.split(' '))
        .env("NOTES_SERVER", sandbox.path("notes-server"));
    Ran::of(&mut command)
}
