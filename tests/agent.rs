//! Drives `examples/agent.rs` with a scripted endpoint on loopback.
#![cfg(all(feature = "bridge", feature = "models"))]

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use axum::Router;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use toolbind_testbed::stage::assert_has;

/// A Chat Completions endpoint that answers each request with the next message of a script.
struct ScriptedModel {
    url: String,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl ScriptedModel {
    async fn start(script: Vec<Value>) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let complete = async move |body: String| {
            let mut seen = seen.lock().unwrap();
            let message = &script[seen.len()];
            seen.push(serde_json::from_str(&body).unwrap());
            json!({"choices": [{"message": message}]}).to_string()
        };
        let router = Router::new().route("/v1/chat/completions", post(complete));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, requests }
    }
}

/// The model's message that calls one tool.
fn call(name: &str, arguments: Value) -> Value {
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"id": name, "type": "function", "function": function});
    json!({"role": "assistant", "tool_calls": [call]})
}

/// Runs the example to its end, in a new home folder with this config.
fn run_agent(model: &ScriptedModel, config: &Value, typed: &str) -> Output {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("toolbind")).unwrap();
    fs::write(home.path().join("toolbind/mcp.json"), config.to_string()).unwrap();

    let this_test = env::current_exe().unwrap();
    let mut agent = Command::new(this_test.with_file_name("../examples/agent"))
        .current_dir(&home)
        .env("HOME", home.path())
        .env("XDG_CONFIG_HOME", home.path())
        .env("XDG_DATA_HOME", home.path())
        .env("OPENAI_BASE_URL", &model.url)
        .env("OPENAI_MODEL", "scripted")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a whole `cargo test` builds the example");
    let stdin = agent.stdin.as_mut().unwrap();
    stdin.write_all(typed.as_bytes()).unwrap();
    agent.wait_with_output().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_activates_a_skill_asks_and_answers() {
    let script = vec![
        call("activate_skill", json!({"name": "text-report"})),
        call("mcp__wordcount__word_count", json!({"text": "one two"})),
        call("mcp__date__current_date", json!({})),
        json!({"role": "assistant", "content": "Two words."}),
    ];
    let model = ScriptedModel::start(script).await;
    let config = json!({
        "permissions": {"ask": ["word_count", "current_date"]},
        "mcpServers": {"gone": {"command": "/no/such/program"}},
    });
    let typed = "How long is: one two\ny\nn\n/mcp-list\n/mcp-reconnect gone\nn\n/mcp-reload\n";
    let output = run_agent(&model, &config, typed);

    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stdout}{stderr}");
    assert!(stdout.starts_with("Two words.\n"), "{stdout}{stderr}");
    assert_eq!(stdout.matches("gone: Failed").count(), 3, "{stdout}");
    let questions = [
        r#"Allow wordcount/word_count with {"text":"one two"}?"#,
        "Reconnect to `gone`?",
    ];
    assert_has(&stderr, &questions);

    let requests = model.requests.lock().unwrap();
    let messages = &requests[3]["messages"];
    for (index, text) in [
        (0, "<name>text-report</name>"),
        (3, "## Runtime MCP tool bindings"),
        (5, "words: 2"),
        (7, "declined"),
    ] {
        let content = messages[index]["content"].as_str().unwrap();
        assert!(content.contains(text), "{messages:#}");
    }
}
