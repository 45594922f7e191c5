//! Reading the files that people have.

use std::path::Path;

use serde_json::{Value, json};
use toolbind::host::{Config, Owner};

use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::assert_has;

#[test]
fn every_shape_of_file_gives_its_servers() {
    let sandbox = Sandbox::new();
    for (file, text, expected) in [
        (
            "a.json",
            "{\"mcpServers\":{ // note\n \"a\":{\"url\":\"http://h//x\"}, /* b */ }}",
            "a:http",
        ),
        (
            "a.json",
            "\u{feff}{\"servers\":{\"a\":{\"command\":\"x\"}},\r\n\"inputs\":[]}",
            "a:stdio",
        ),
        (
            "a.json",
            r#"{"b":{"command":"x"},"a":{"type":" SSE"},"c":7,"_note":"x","aliases":{}}"#,
            "a:sse b:stdio c:unknown",
        ),
        (
            "a.json",
            r#"{"mcp":{"servers":{"a":{"command":"x","url":null,"cwd":""}}}}"#,
            "a:stdio",
        ),
        ("a.json", r#"{"aliases":{"url":"web"},"theme":{}}"#, ""),
        (
            "plugin.json",
            r#"{"name":"p","author":{"url":"http://h"},"repository":{"type":"git"}}"#,
            "",
        ),
        ("a.json", "// nothing yet", ""),
        (
            "a.YML",
            "plugins:\n  mcp-plugin:\n    servers:\n    - {name: no, command: x}\n    - {name: b, url: 'http://h'}",
            "b:http no:stdio",
        ),
    ] {
        let config = Config::read(&sandbox.write(file, text), Owner::User)
            .unwrap()
            .unwrap();
        let servers = config
            .servers
            .iter()
            .map(|it| format!("{}:{}", it.name, it.transport.name()));
        assert_eq!(Vec::from_iter(servers).join(" "), expected, "{text}");
    }
}

#[test]
fn an_unusable_entry_is_listed_with_its_reason_and_costs_only_itself() {
    let sandbox = Sandbox::new();
    let cases = [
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
        (
            json!({"type": "sse", "url": "http://h/sse"}),
            r#"set `"type": "http"`"#,
        ),
        (json!({"type": "ws", "url": "ws://h"}), "`type` must be"),
    ];
    let mut servers: Value = (0..)
        .zip(&cases)
        .map(|(n, case)| (format!("bad{n}"), case.0.clone()))
        .collect();
    servers["good"] = sandbox.script("good", "");
    sandbox.configure(servers);
    for (number, (_, reason)) in cases.iter().enumerate() {
        let row = &sandbox.rows(&format!("bad{number}"), &[])[0];
        assert_eq!(row["status"], "unusable");
        assert_has(row["reason"].as_str().unwrap(), &[reason]);
    }
    assert_eq!(
        (
            &sandbox.rows("good", &[])[0]["status"],
            sandbox.starts("good")
        ),
        (&json!("not started"), 0)
    );
    let row = &sandbox.rows("good", &["--connect"])[0];
    assert_eq!(
        (&row["status"], &row["tools"]),
        (&json!("connected"), &json!(9))
    );
    assert_has(sandbox.run(&["tool", "list"]).ok(), &["mcp__good__echo"]);
}

#[test]
fn variables_expand_as_each_format_defines() {
    let sandbox = Sandbox::new();
    let entry = |value: &str| {
        let mut entry = sandbox.script("s", "");
        entry["env"]["V"] = value.into();
        entry
    };
    let mut listed = entry("x$WORD");
    listed["name"] = "yaml".into();
    sandbox.write(
        "a.yaml",
        json!({"plugins": {"mcp-plugin": {"servers": [listed]}}}),
    );
    sandbox.write(
        "a.json",
        json!({"json": entry("${NO_SUCH:-${env:WORD}/x} $WORD ${workspaceFolder}")}),
    );
    // These keys would be errors in a config.
    let inline = json!({"inline": entry("${CLAUDE_PLUGIN_ROOT} ${WORD}")});
    sandbox.write(
        "plugins/a/.claude-plugin/plugin.json",
        json!({"name": "a", "permissions": ["net"], "servers": 1, "mcpServers": inline}),
    );
    sandbox.write("plugins/a/.mcp.json", json!({"flat": entry("$WORD")}));
    let mut portable = entry("${PLUGIN_ROOT} ${WORD}");
    portable["command"] = "env".into();
    portable["args"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!(std::env::current_exe().unwrap()));
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    sandbox.write(
        "plugins/b/plugin.json",
        json!({"$schema": schema, "name": "b"}),
    );
    sandbox.write(
        "plugins/b/mcp.json",
        json!({"mcpServers": {"portable": portable}}),
    );
    let sources = [
        "--config",
        "../a.yaml",
        "--config",
        "../a.json",
        "--plugin-dir",
        "../plugins",
    ];
    let path = |folder| sandbox.path(folder).display().to_string();
    for (tool, expected) in [
        ("yaml.env", "xone".into()),
        ("json.env", format!("one/x $WORD {}", path("project"))),
        ("mcp__plugin_a_inline__env", path("plugins/a") + " one"),
        ("flat.env", "one".into()),
        ("portable.env", path("plugins/b") + " ${WORD}"),
    ] {
        let mut command = sandbox.command(&["tool", "call", tool, r#"{"name": "V"}"#]);
        assert_eq!(
            Ran::of(command.args(sources).env("WORD", "one"))
                .ok()
                .trim(),
            expected
        );
    }
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn real_configs_give_the_expected_servers() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus/configs");
    let mut count = 0;
    for line in std::fs::read_to_string(corpus.join("expected.jsonl"))
        .unwrap()
        .lines()
    {
        let expected: Value = serde_json::from_str(line).unwrap();
        let path = corpus.join(expected["path"].as_str().unwrap());
        let servers = Config::read(&path, Owner::User).unwrap().unwrap().servers;
        let found = Vec::from_iter(
            servers
                .iter()
                .map(|it| json!([it.name, it.transport.name()])),
        );
        let mut wanted = Vec::from_iter(
            expected["servers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["name"], it["transport"]])),
        );
        wanted.sort_by_key(|it| it[0].as_str().map(String::from));
        assert_eq!(found, wanted, "{path:?}");
        count += found.len();
    }
    assert_eq!(count, 141);
}
