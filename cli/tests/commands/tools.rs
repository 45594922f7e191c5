use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use toolbind_testbed::sandbox::{Ran, Sandbox, USER_CONFIG};

const TEXT: &str = r#"{"text": "one two three"}"#;

#[test]
fn a_call_gives_one_answer_by_every_name() {
    let sandbox = Sandbox::new();
    let shown = sandbox
        .run(&["tool", "show", "word_count", "--json"])
        .json();
    let aliases = shown["aliases"].as_array().unwrap();
    assert_eq!(aliases[0], "mcp__plugin_wordcount_wordcount__word_count");
    for name in aliases
        .iter()
        .chain([&shown["callable_name"], &shown["capability_id"]])
    {
        assert_eq!(
            sandbox
                .run(&["tool", "call", name.as_str().unwrap(), TEXT])
                .ok(),
            "words: 3\nlines: 1\nchars: 13\n"
        );
    }
}

#[test]
fn listings_are_tables_or_json() {
    let sandbox = Sandbox::new();
    let commands = [
        &["tool", "list"][..],
        &["tool", "show", "word_count"],
        &["plugin", "list"],
        &["skill", "list"],
        &["tool", "list", "--json"],
    ];
    insta::assert_snapshot!(
        commands
            .map(|command| format!(
                "$ toolbind {}\n{}",
                command.join(" "),
                sandbox.run(command).ok()
            ))
            .join("\n")
    );
}

#[test]
fn a_failed_call_exits_with_1_and_names_the_cause() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run(&["tool", "call", "word_cuont"])
            .failed()
            .contains("did you mean `mcp__wordcount__word_count`")
    );
    assert!(
        sandbox
            .run(&["tool", "call", "word_count", "{\"text\":"])
            .failed()
            .contains("not valid JSON")
    );
    let ran = sandbox.run(&["tool", "call", "word_count", r#"{"text": 5}"#, "--json"]);
    assert_eq!((ran.failed(), &ran.json()["isError"]), ("", &json!(true)));
    assert!(
        ran.json()["content"][0]["text"]
            .as_str()
            .unwrap()
            .ends_with("`text`: expected a string, got 5")
    );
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
    child
        .stdin
        .take()
        .unwrap()
        .write_all(
            json!({"text": "é \n".repeat(100_000)})
                .to_string()
                .as_bytes(),
        )
        .unwrap();
    assert_eq!(
        child.wait_with_output().unwrap().stdout,
        b"words: 100000\nlines: 100000\nchars: 300000\n"
    );
}

#[test]
fn unusable_arguments_on_stdin_are_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    for (input, cause) in [
        (
            vec![b' '; (32 << 20) + 1],
            "on stdin are over the limit of 32 MiB",
        ),
        (b"{\"text\": \"\xe9\"}".into(), "on stdin are not UTF-8"),
        (b"text=hi".into(), "expected a JSON object, got text=hi"),
    ] {
        std::fs::write(sandbox.path("input"), input).unwrap();
        let input = std::fs::File::open(sandbox.path("input")).unwrap();
        let ran = Ran::of(
            sandbox
                .command(&["tool", "call", "word_count", "-"])
                .stdin(input),
        );
        assert!(ran.failed().contains(cause), "{ran:?}");
    }
}

#[test]
fn typing_a_call_answers_an_ask_but_not_a_deny() {
    let sandbox = Sandbox::new();
    sandbox.write(
        USER_CONFIG,
        json!({"permissions": {"ask": ["word_count"], "allow": ["mcp__date__*"]}}),
    );
    sandbox.write(
        "project/.mcp.json",
        json!({"permissions": {"deny": ["date/current_date"], "allow": ["word_count"]}}),
    );
    assert!(
        sandbox
            .run(&["tool", "call", "word_count", TEXT])
            .ok()
            .starts_with("words: 3")
    );
    assert_eq!(
        sandbox
            .run(&["tool", "show", "word_count", "--json"])
            .json()["policy"]["effect"],
        "ask"
    );
    assert!(
        sandbox
            .run(&["tool", "call", "current_date"])
            .failed()
            .contains("denied by the deny rule `date/current_date` in")
    );
    for listing in [
        &["tool", "list"][..],
        &["tool", "search", "today date"],
        &["tool", "export", "--format", "openai"],
    ] {
        assert!(
            !sandbox.run(listing).ok().contains("current_date"),
            "{listing:?}"
        );
    }
}

#[test]
fn search_puts_the_best_tool_first() {
    let found = Sandbox::new().run(&[
        "tool",
        "search",
        "counting the words of a dated text",
        "--limit",
        "1",
        "--json",
    ]);
    assert_eq!(
        found.column("capability_id"),
        ["mcp-tool:wordcount/word_count"]
    );
}

#[test]
fn export_gives_a_flat_array_and_its_cost() {
    for (format, name) in [
        ("anthropic", "/name"),
        ("openai", "/function/name"),
        ("openai-responses", "/name"),
        ("gemini", "/name"),
        ("bedrock", "/toolSpec/name"),
    ] {
        let ran = Sandbox::new().run(&["tool", "export", "--format", format, "--strict"]);
        let names: Value = ran
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool.pointer(name).cloned())
            .collect();
        assert_eq!(
            names,
            json!(["mcp__date__current_date", "mcp__wordcount__word_count"])
        );
        assert!(ran.stderr.contains("2 tools, about"), "{ran:?}");
    }
}

#[test]
fn serving_one_server_lists_bare_names() {
    let sandbox = Sandbox::new();
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}}}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/list"}),
        json!({"id": 3, "method": "tools/call", "params": {"name": "word_count", "arguments": {"text": "one two three"}}}),
    ];
    let line = |mut request: Value| {
        request["jsonrpc"] = "2.0".into();
        format!("{request}\n")
    };
    let input = sandbox.write("input", requests.map(line).concat());
    for (options, listed) in [
        (&["--server", "wordcount"][..], json!(["word_count"])),
        (&[], json!(["date__current_date", "wordcount__word_count"])),
        (&["--broker"], json!(["use_capability"])),
    ] {
        let ran = Ran::of(
            sandbox
                .command(&["serve"])
                .args(options)
                .stdin(std::fs::File::open(&input).unwrap()),
        );
        let mut replies: Vec<Value> = ran
            .ok()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        assert_eq!(replies[0]["result"]["protocolVersion"], "2025-06-18");
        assert_eq!(
            replies[1]["result"]["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(|tool| tool["name"].clone())
                .collect::<Value>(),
            listed
        );
        assert_eq!(
            replies[2]["result"]["content"],
            json!([{"type": "text", "text": "words: 3\nlines: 1\nchars: 13"}])
        );
    }
}
