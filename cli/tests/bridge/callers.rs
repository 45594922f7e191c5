//! Who gets into an HTTP gateway, and what one caller can learn of another.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use toolbind_testbed::remote::client::{Client, eventually};
use toolbind_testbed::remote::gateway::{CONFIG, Listening, serve, serve_command};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, with};

const TOKEN_FILE: &str = "home/.local/share/toolbind/http-token";

async fn status(client: &Client) -> u16 {
    client.send("tools/list", json!({})).await.status().as_u16()
}

#[tokio::test]
async fn without_a_token_one_is_made_for_the_user_alone_and_kept() {
    let sandbox = Sandbox::new();
    let command = || sandbox.command(&["serve", "--http", "0"]);
    let first = Listening::start(&sandbox, &mut command()).await;
    let file = sandbox.path(TOKEN_FILE);
    let token = sandbox.read(TOKEN_FILE);
    assert_has(&first.log(), &[file.to_str().unwrap()]);
    assert!(!first.log().contains(&token));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(status(&first.client).await, 401);
    assert_eq!(
        first
            .client
            .post("/health", String::new())
            .await
            .unwrap()
            .status(),
        200
    );

    let second = Listening::start(&sandbox, &mut command()).await;
    let user = second
        .client
        .with("authorization", &format!("Bearer {token}"));
    assert_eq!(status(&user).await, 200);

    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert_has(Ran::of(&mut command()).failed(), &["other users"]);
}

#[tokio::test]
async fn a_token_that_is_set_holds_despite_no_auth() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["serve", "--http", "0", "--no-auth"]);
    let server = Listening::start(&sandbox, command.env("TOOLBIND_TOKEN", "sesame")).await;
    assert_eq!(status(&server.client).await, 401);
}

#[test]
fn an_empty_token_is_an_error_and_no_auth_is_for_loopback() {
    let sandbox = Sandbox::new();
    let with_token =
        |token, args: &[&str]| Ran::of(sandbox.command(args).env("TOOLBIND_TOKEN", token));
    for blank in ["", " \n"] {
        assert_has(
            with_token(blank, &["serve", "--http", "0"]).failed(),
            &["is empty"],
        );
    }
    // A documentation address, which no machine has.
    let ran = sandbox.run(&["serve", "--http", "192.0.2.1:0", "--no-auth"]);
    assert_has(ran.failed(), &["not loopback"]);
}

#[tokio::test]
async fn a_servers_log_is_for_the_operator() {
    let sandbox = Sandbox::new();
    let servers = json!({
        "s": with(sandbox.script("s", ""), json!({"timeoutMs": 100})),
        "broken": sandbox.script("broken", "broken"),
    });
    sandbox.write(
        CONFIG,
        json!({"mcpServers": servers, "permissions": {"allow": ["s/*"]}}),
    );
    let gateway = serve(&sandbox).await;
    for (tool, cause) in [
        ("s__hang", "did not answer"),
        ("s__crash", "exit status: 7"),
        ("broken__echo", "exit status: 3"),
    ] {
        let said = gateway.client.call(tool).await;
        assert_has(&said, &[cause]);
        assert!(
            !said.contains("my key is") && !said.contains("logs"),
            "{said}"
        );
    }
    gateway.comes_to_log("out of memory").await;
    gateway.comes_to_log("no database").await;
}

#[tokio::test]
async fn a_question_reaches_no_other_client_than_the_one_whose_call_raised_it() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": sandbox.script("s", "")});
    sandbox.write(
        CONFIG,
        json!({"mcpServers": servers, "permissions": {"allow": ["s/*"]}}),
    );
    let gateway = serve(&sandbox).await;
    let other = gateway.client.clone();
    let waiting = tokio::spawn(async move { other.call("s__hang").await });
    let is_held = async || !sandbox.events("s", "holding hang").is_empty();
    eventually("the other call", is_held).await;
    assert_has(&gateway.client.call("s__ask").await, &["no single user"]);

    // The server may go on with a call that its client has given up.
    waiting.abort();
    let is_given_up = async || !sandbox.events("s", "notifications/cancelled").is_empty();
    eventually("the other client leaves", is_given_up).await;
    assert_has(&gateway.client.call("s__ask").await, &["no single user"]);
}

async fn replica(sandbox: &Sandbox) -> Listening {
    let mut command = serve_command(sandbox);
    Listening::start(
        sandbox,
        command.env("TOOLBIND_SIGNING_KEY", "shared by all replicas"),
    )
    .await
}

async fn result(client: &Client, params: &Value) -> Value {
    client
        .send("tools/call", params.clone())
        .await
        .json()
        .await
        .unwrap()
}

#[tokio::test]
async fn an_approval_runs_its_call_once_over_all_replicas_and_restarts() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, json!({"s": sandbox.script("s", "")}));
    let one = replica(&sandbox).await;
    let other = replica(&sandbox).await;
    let mut approved = Value::Null;
    for round in 1..=10 {
        let asked = result(&one.client, &json!({"name": "s__echo"})).await;
        approved = json!({
            "name": "s__echo",
            "requestState": asked["result"]["requestState"],
            "inputResponses": {"toolbind_approval": {"action": "accept"}},
        });
        tokio::join!(
            result(&other.client, &approved),
            result(&one.client, &approved)
        );
        assert_eq!(sandbox.events("s", "tools/call").len(), round);
    }
    let restarted = replica(&sandbox).await;
    assert_has(
        &result(&restarted.client, &approved).await.to_string(),
        &["used already"],
    );

    let elsewhere = Sandbox::new();
    elsewhere.write(CONFIG, sandbox.read(CONFIG));
    let stranger = replica(&elsewhere).await;
    assert_has(
        &result(&stranger.client, &approved).await.to_string(),
        &["shares no folder"],
    );
    assert_eq!(sandbox.events("s", "tools/call").len(), 10);
}
