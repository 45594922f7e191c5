//! Entries that cannot be used, and variables in those that can.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

/// Each entry, and a part of the reason why it cannot be used.
fn unusable_entries() -> [(Value, &'static str); 10] {
    [
        (json!("npx"), "must be an object"),
        (json!({}), "needs `command` or `url`"),
        (json!({"command": "x", "url": "http://h"}), "exactly one"),
        (
            json!({"command": "x", "args": "-y"}),
            "`args` must be a list",
        ),
        (
            json!({"command": "x", "timeoutMs": -1}),
            "`timeoutMs` must be",
        ),
        (
            json!({"command": "x", "env": {"A": "${NO_SUCH}"}}),
            "`NO_SUCH` is not set",
        ),
        (
            json!({"command": "x", "args": ["${input:key}"]}),
            "environment variable",
        ),
        (json!({"url": "h/mcp"}), "http://"),
        (json!({"type": "sse"}), "`url`"),
        (json!({"type": "ws", "url": "ws://h"}), "`type` must be"),
    ]
}

#[test]
fn an_unusable_entry_is_listed_with_its_reason_and_costs_only_itself() {
    let sandbox = Sandbox::new();
    let cases = unusable_entries();
    let mut servers = json!({"good": sandbox.script("good", "")});
    for (number, (entry, _)) in cases.iter().enumerate() {
        servers[format!("bad{number}")] = entry.clone();
    }
    sandbox.configure(servers);
    for (number, (_, reason)) in cases.iter().enumerate() {
        let row = &sandbox.rows(&format!("bad{number}"), &[])[0];
        assert_eq!(row["status"], "unusable");
        assert_has(row["reason"].as_str().unwrap(), &[reason]);
    }

    assert_eq!(sandbox.rows("good", &[])[0]["status"], "not started");
    assert_eq!(sandbox.starts("good"), 0);
    let row = &sandbox.rows("good", &["--connect"])[0];
    assert_eq!(row["status"], "connected");
    assert_eq!(row["tools"], 9);
    assert_has(sandbox.run(&["tool", "list"]).ok(), &["mcp__good__echo"]);
}

/// The entry of a scripted server whose variable `V` is written as `value`.
fn entry_with_variable(sandbox: &Sandbox, value: &str) -> Value {
    let mut entry = sandbox.script("s", "");
    entry["env"]["V"] = value.into();
    entry
}

fn write_yaml_config(sandbox: &Sandbox) {
    let mut entry = entry_with_variable(sandbox, "x$WORD");
    entry["name"] = "yaml".into();
    let config = json!({"plugins": {"mcp-plugin": {"servers": [entry]}}});
    sandbox.write("a.yaml", config);
}

fn write_json_config(sandbox: &Sandbox) {
    let value = "${NO_SUCH:-${env:WORD}/x} $WORD ${workspaceFolder}";
    let entry = entry_with_variable(sandbox, value);
    sandbox.write("a.json", json!({"json": entry}));
}

fn write_claude_plugin(sandbox: &Sandbox) {
    let inline = entry_with_variable(sandbox, "${CLAUDE_PLUGIN_ROOT} ${WORD}");
    let manifest = json!({
        "name": "a",
        "mcpServers": {"inline": inline},
        // These two keys would be errors in a config.
        "permissions": ["net"],
        "servers": 1,
    });
    sandbox.write("plugins/a/.claude-plugin/plugin.json", manifest);
    let flat = entry_with_variable(sandbox, "$WORD");
    sandbox.write("plugins/a/.mcp.json", json!({"flat": flat}));
}

fn write_portable_plugin(sandbox: &Sandbox) {
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    let manifest = json!({"$schema": schema, "name": "b"});
    sandbox.write("plugins/b/plugin.json", manifest);

    // This format allows no absolute path as a command, so `env` starts the server.
    let mut entry = entry_with_variable(sandbox, "${PLUGIN_ROOT} ${WORD}");
    let program = entry["command"].take();
    entry["command"] = "env".into();
    entry["args"].as_array_mut().unwrap().insert(0, program);
    entry["type"] = "stdio".into();
    let schema = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";
    let config = json!({"$schema": schema, "mcpServers": {"portable": entry}});
    sandbox.write("plugins/b/mcp.json", config);
}

#[test]
fn variables_expand_as_each_format_defines() {
    let sandbox = Sandbox::new();
    write_yaml_config(&sandbox);
    write_json_config(&sandbox);
    write_claude_plugin(&sandbox);
    write_portable_plugin(&sandbox);
    let path = |folder| sandbox.path(folder).display().to_string();
    for (tool, expected) in [
        ("yaml.env", "xone".into()),
        ("json.env", format!("one/x $WORD {}", path("project"))),
        ("mcp__plugin_a_inline__env", path("plugins/a") + " one"),
        ("flat.env", "one".into()),
        ("portable.env", path("plugins/b") + " ${WORD}"),
    ] {
        let mut command = sandbox.command(&["tool", "call", tool, r#"{"name": "V"}"#]);
        command
            .args(["--config", "../a.yaml", "--config", "../a.json"])
            .args(["--plugin-dir", "../plugins"])
            .env("WORD", "one");
        assert_eq!(Ran::of(&mut command).ok().trim(), expected);
    }
}
