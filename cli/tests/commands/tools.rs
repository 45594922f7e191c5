//! `tool` and `serve`, with the linked plugins.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};
use toolbind_testbed::stage::assert_has;

const TEXT: &str = r#"{"text": "one two three"}"#;

#[test]
fn a_call_gives_one_answer_by_every_name() {
    let sandbox = Sandbox::new();
    let shown = sandbox
        .run(&["tool", "show", "word_count", "--json"])
        .json();
    let mut names = shown["aliases"].as_array().unwrap().clone();
    assert_eq!(names[0], "mcp__plugin_wordcount_wordcount__word_count");
    names.push(shown["callable_name"].clone());
    names.push(shown["capability_id"].clone());
    for name in names {
        let ran = sandbox.run(&["tool", "call", name.as_str().unwrap(), TEXT]);
        assert_eq!(ran.ok(), "words: 3\nlines: 1\nchars: 13\n");
    }
}

#[test]
fn listings_are_tables_or_json() {
    let sandbox = Sandbox::new();
    let mut transcript = Vec::new();
    for command in [
        "tool list",
        "tool show word_count",
        "plugin list",
        "skill list",
        "tool list --json",
    ] {
        let args: Vec<_> = command.split(' ').collect();
        let ran = sandbox.run(&args);
        transcript.push(format!("$ toolbind {command}\n{}", ran.ok()));
    }
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn a_failed_call_exits_with_1_and_names_the_cause() {
    let sandbox = Sandbox::new();
    let mistyped = sandbox.run(&["tool", "call", "word_cuont"]);
    let suggestion = "did you mean `mcp__wordcount__word_count`";
    assert_has(mistyped.failed(), &[suggestion]);

    let cut_off = sandbox.run(&["tool", "call", "word_count", r#"{"text":"#]);
    assert_has(cut_off.failed(), &["not valid JSON"]);

    let wrong_type = sandbox.run(&["tool", "call", "word_count", r#"{"text": 5}"#, "--json"]);
    assert_eq!(wrong_type.failed(), "");
    let result = wrong_type.json();
    assert_eq!(result["isError"], true);
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.ends_with("`text`: expected a string, got 5"), "{text}");
}

#[test]
fn large_arguments_come_from_stdin() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command(&["tool", "call", "word_count", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let arguments = json!({"text": "é \n".repeat(100_000)}).to_string();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(arguments.as_bytes()).unwrap();
    drop(stdin);
    let stdout = child.wait_with_output().unwrap().stdout;
    assert_eq!(stdout, b"words: 100000\nlines: 100000\nchars: 300000\n");
}

#[test]
fn unusable_arguments_on_stdin_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    let oversized = vec![b' '; (32 << 20) + 1];
    for (input, cause) in [
        (oversized, "on stdin are over the limit of 32 MiB"),
        (b"{\"text\": \"\xe9\"}".into(), "on stdin are not UTF-8"),
        (b"text=hi".into(), "expected a JSON object, got text=hi"),
    ] {
        let path = sandbox.path("input");
        std::fs::write(&path, input).unwrap();
        let mut command = sandbox.command(&["tool", "call", "word_count", "-"]);
        command.stdin(File::open(path).unwrap());
        assert_has(Ran::of(&mut command).failed(), &[cause]);
    }
}

#[test]
fn typing_a_call_answers_an_ask_but_not_a_deny() {
    let sandbox = Sandbox::new();
    let user_rules = json!({"ask": ["word_count"], "allow": ["mcp__date__*"]});
    let project_rules = json!({"deny": ["date/current_date"], "allow": ["word_count"]});
    sandbox.write(USER_CONFIG, json!({"permissions": user_rules}));
    sandbox.write("project/.mcp.json", json!({"permissions": project_rules}));

    let asked = sandbox.run(&["tool", "call", "word_count", TEXT]);
    assert!(asked.ok().starts_with("words: 3"));
    let shown = sandbox.run(&["tool", "show", "word_count", "--json"]);
    assert_eq!(shown.json()["policy"]["effect"], "ask");

    let denied = sandbox.run(&["tool", "call", "current_date"]);
    let reason = "denied by the deny rule `date/current_date` in";
    assert_has(denied.failed(), &[reason]);
    for listing in [
        &["tool", "list"][..],
        &["tool", "search", "today date"],
        &["tool", "export", "--format", "openai"],
    ] {
        let listed = sandbox.run(listing);
        assert!(!listed.ok().contains("current_date"), "{listing:?}");
    }
}

#[test]
fn search_puts_the_best_tool_first() {
    let query = "counting the words of a dated text";
    let ran = Sandbox::new().run(&["tool", "search", query, "--limit", "1", "--json"]);
    let found = ran.column("capability_id");
    assert_eq!(found, ["mcp-tool:wordcount/word_count"]);
}

/// The name of each tool in an array. `pointer` leads from a tool to its name.
fn names<'a>(tools: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let tools = tools.as_array().unwrap();
    tools
        .iter()
        .map(|it| it.pointer(pointer).unwrap())
        .collect()
}

#[test]
fn export_gives_a_flat_array_and_its_cost() {
    let expected = ["mcp__date__current_date", "mcp__wordcount__word_count"];
    for (format, pointer) in [
        ("anthropic", "/name"),
        ("openai", "/function/name"),
        ("openai-responses", "/name"),
        ("gemini", "/name"),
        ("bedrock", "/toolSpec/name"),
    ] {
        let ran = Sandbox::new().run(&["tool", "export", "--format", format, "--strict"]);
        assert_eq!(names(&ran.json(), pointer), expected);
        assert_has(&ran.stderr, &["2 tools, about"]);
    }
}

/// Runs `serve` on these messages, and gives its replies in the order of their IDs.
fn replies_of_serve(options: &[&str], messages: &[Value]) -> Vec<Value> {
    let mut lines = String::new();
    for mut message in messages.iter().cloned() {
        message["jsonrpc"] = "2.0".into();
        lines += &format!("{message}\n");
    }
    let sandbox = Sandbox::new();
    let input = File::open(sandbox.write("input", lines)).unwrap();
    let ran = Ran::of(sandbox.command(&["serve"]).args(options).stdin(input));
    let mut replies: Vec<Value> = ran.ok().lines().map(|it| it.parse().unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

#[test]
fn serving_one_server_lists_bare_names() {
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}});
    let call = json!({"name": "word_count", "arguments": {"text": "one two three"}});
    let messages = [
        json!({"id": 1, "method": "initialize", "params": hello}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/list"}),
        json!({"id": 3, "method": "tools/call", "params": call}),
    ];
    let counted = json!([{"type": "text", "text": "words: 3\nlines: 1\nchars: 13"}]);
    let [activate, read] = ["activate_skill", "read_skill_file"];
    let cases: [(&[&str], &[&str]); 3] = [
        (&["--server", "wordcount"], &["word_count"]),
        (
            &[],
            &[
                "date__current_date",
                "wordcount__word_count",
                activate,
                read,
            ],
        ),
        (&["--broker"], &["use_capability", activate, read]),
    ];
    for (options, listed) in cases {
        let replies = replies_of_serve(options, &messages);
        assert_eq!(replies[0]["result"]["protocolVersion"], "2025-06-18");
        assert_eq!(names(&replies[1]["result"]["tools"], "/name"), listed);
        assert_eq!(replies[2]["result"]["content"], counted);
    }
}
