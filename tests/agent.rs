//! Drives `examples/agent.rs` with a scripted endpoint on loopback.
#![cfg(all(feature = "bridge", feature = "models"))]

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

fn call(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    json!({"role": "assistant", "tool_calls": [{"id": name, "type": "function", "function": function}]})
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_activates_a_skill_asks_and_answers() {
    let script = [
        call("activate_skill", json!({"name": "text-report"})),
        call("mcp__wordcount__word_count", json!({"text": "one two"})),
        call("mcp__date__current_date", json!({})),
        json!({"role": "assistant", "content": "Two words."}),
    ];
    let requests = Arc::new(Mutex::new(Vec::<Value>::new()));
    let seen = requests.clone();
    let model = axum::routing::post(async move |body: String| {
        let mut seen = seen.lock().unwrap();
        seen.push(serde_json::from_str(&body).unwrap());
        json!({"choices": [{"message": script[seen.len() - 1]}]}).to_string()
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().route("/v1/chat/completions", model),
        )
        .into_future(),
    );

    let home = tempfile::tempdir().unwrap();
    let config = json!({"permissions": {"ask": ["word_count", "current_date"]}, "mcpServers": {"gone": {"command": "/no/such/program"}}});
    std::fs::create_dir(home.path().join("toolbind")).unwrap();
    std::fs::write(home.path().join("toolbind/mcp.json"), config.to_string()).unwrap();
    let example = std::env::current_exe()
        .unwrap()
        .with_file_name("../examples/agent");
    let mut agent = Command::new(example);
    agent
        .current_dir(&home)
        .envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, home.path())));
    agent.envs([("OPENAI_BASE_URL", &*url), ("OPENAI_MODEL", "scripted")]);
    let agent = agent
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut agent = agent.expect("a whole `cargo test` builds the example");
    agent
        .stdin
        .take()
        .unwrap()
        .write_all(b"How long is: one two\ny\nn\n/mcp-list\n/mcp-reconnect gone\nn\n/mcp-reload\n")
        .unwrap();
    let output = agent.wait_with_output().unwrap();

    let (stdout, stderr) = (
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    );
    assert!(
        output.status.success() && stdout.starts_with("Two words.\n"),
        "{stdout}{stderr}"
    );
    assert_eq!(stdout.matches("gone: Failed").count(), 3, "{stdout}");
    assert!(
        stderr.contains(r#"Allow wordcount/word_count with {"text":"one two"}?"#),
        "{stderr}"
    );
    assert!(stderr.contains("Reconnect to `gone`?"), "{stderr}");
    let messages = requests.lock().unwrap()[3]["messages"].clone();
    for (index, text) in [
        (0, "<name>text-report</name>"),
        (3, "## Runtime MCP tool bindings"),
        (5, "words: 2"),
        (7, "declined"),
    ] {
        assert!(
            messages[index]["content"].as_str().unwrap().contains(text),
            "{messages:#}"
        );
    }
}
