//! Questions of a handshake server, which does not say which call they are for.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use toolbind::{Approval, BoxFuture, Cancellation, Client, Context, Host, Question, ToolResult};

use crate::passthrough::User;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, eventually, with};

/// Raises its signal at a question, and never answers.
struct Silent(Cancellation);

impl Client for Silent {
    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        self.0.cancel();
        Box::pin(std::future::pending())
    }
}

fn of(client: impl Client + 'static) -> Context {
    Context::default()
        .with_approval(Approval::ByUser)
        .with_client(Arc::new(client))
}

fn start(host: &Host, tool: &'static str, context: Context) -> JoinHandle<ToolResult> {
    let registry = host.registry().clone();
    tokio::spawn(async move { registry.call_with(tool, "{}", context).await })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_outlives_another_call_that_it_was_put_through() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    // About half of the rounds go through the other call, which the question then cancels.
    let mut detours = 0;
    for round in 1..=40 {
        let left = Cancellation::default();
        let other = start(
            &host,
            "s/hang",
            of(Silent(left.clone())).with_cancellation(left.clone()),
        );
        eventually("the other call", || {
            sandbox.events("s", "holding hang").len() == round
        });
        let answer = start(&host, "s/ask", of(User::default())).await.unwrap();
        assert_eq!(answer.text(), r#"{"name":"Who? Ann"}"#);
        detours += u32::from(left.is_cancelled());
        left.cancel();
        assert!(other.await.unwrap().is_error);
    }
    assert!(detours > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_holds_up_the_time_limit_of_no_later_call_and_of_none_once_withdrawn() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": with(sandbox.script("s", ""), json!({"timeoutMs": 2000}))}));
    let (host, asked) = (sandbox.host(), Cancellation::default());
    let asker = start(&host, "s/ask", of(Silent(asked.clone())));
    eventually("the question", || asked.is_cancelled());
    let later = start(&host, "s/hang", of(User::default()));
    eventually("the later call's time limit", || later.is_finished());
    assert!(!asker.is_finished());
    call(&host, "s/look", json!({"withdraw": true})).await;
    eventually("the end of the call that asked", || asker.is_finished());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_over_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let (host, context) = (sandbox.host(), of(Silent(Cancellation::default())));
    let result = host
        .registry()
        .call_with("s/ask", r#"{"times": 33}"#, context)
        .await;
    assert_has(&result.text(), &["too many questions are open"]);
}
