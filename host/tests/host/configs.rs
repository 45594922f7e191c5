//! Reading the files that people have.

use std::fs;
use std::path::Path;

use serde_json::Value;
use toolbind::host::{Config, Owner};
use toolbind_testbed::outside::shared;
use toolbind_testbed::sandbox::Sandbox;

/// Each server of a config, as `name:transport`.
fn servers_at(path: &Path) -> Vec<String> {
    let config = Config::read(path, Owner::User).unwrap().unwrap();
    let mut servers = Vec::new();
    for server in config.servers {
        servers.push(format!("{}:{}", server.name, server.transport.name()));
    }
    servers
}

fn servers_in(file_name: &str, text: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    servers_at(&sandbox.write(file_name, text))
}

#[test]
fn comments_and_trailing_commas_are_skipped() {
    let text = "{\"mcpServers\":{ // note\n \"a\":{\"url\":\"http://h//x\"}, /* b */ }}";
    assert_eq!(servers_in("a.json", text), ["a:http"]);
}

#[test]
fn a_file_may_have_a_byte_order_mark_and_windows_line_ends() {
    let text = "\u{feff}{\"servers\":{\"a\":{\"command\":\"x\"}},\r\n\"inputs\":[]}";
    assert_eq!(servers_in("a.json", text), ["a:stdio"]);
}

#[test]
fn servers_may_stand_at_the_top_level() {
    let text = r#"{"b":{"command":"x"},"a":{"type":" SSE"},"c":7,"_note":"x","aliases":{}}"#;
    assert_eq!(
        servers_in("a.json", text),
        ["a:sse", "b:stdio", "c:unknown"]
    );
}

#[test]
fn servers_may_stand_under_mcp_and_have_empty_keys() {
    let text = r#"{"mcp":{"servers":{"a":{"command":"x","url":null,"cwd":""}}}}"#;
    assert_eq!(servers_in("a.json", text), ["a:stdio"]);
}

#[test]
fn settings_manifests_and_comments_are_not_taken_for_servers() {
    let settings = r#"{"aliases":{"url":"web"},"theme":{}}"#;
    let manifest = r#"{"name":"p","author":{"url":"http://h"},"repository":{"type":"git"}}"#;
    for (file_name, text) in [
        ("a.json", settings),
        ("plugin.json", manifest),
        ("a.json", "// nothing yet"),
    ] {
        let servers = servers_in(file_name, text);
        assert!(servers.is_empty(), "{text}: {servers:?}");
    }
}

#[test]
fn a_yaml_file_lists_its_servers_and_no_is_a_name() {
    let text = "\
plugins:
  mcp-plugin:
    servers:
    - {name: no, command: x}
    - {name: b, url: 'http://h'}";
    assert_eq!(servers_in("a.YML", text), ["b:http", "no:stdio"]);
}

/// The servers that a line of the corpus's `expected.jsonl` names, in the form of `servers_at`.
fn expected_servers(record: &Value) -> Vec<String> {
    let mut servers = Vec::new();
    for server in record["servers"].as_array().unwrap() {
        let name = server["name"].as_str().unwrap();
        let transport = server["transport"].as_str().unwrap();
        servers.push((name, transport));
    }
    servers.sort_by_key(|(name, _)| *name);
    servers
        .iter()
        .map(|(name, transport)| format!("{name}:{transport}"))
        .collect()
}

#[test]
#[ignore = "needs the corpus in ../shared"]
fn real_configs_give_the_expected_servers() {
    let corpus = shared("corpus/configs");
    let records = fs::read_to_string(corpus.join("expected.jsonl")).unwrap();
    let mut count = 0;
    for line in records.lines() {
        let record: Value = line.parse().unwrap();
        let path = corpus.join(record["path"].as_str().unwrap());
        let found = servers_at(&path);
        assert_eq!(found, expected_servers(&record), "{path:?}");
        count += found.len();
    }
    assert_eq!(count, 141);
}
