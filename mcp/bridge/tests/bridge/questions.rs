//! Questions of a handshake server, which does not say which call they are for.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use toolbind::{BoxFuture, Cancellation, Client, Context, Host, Question, Signal, ToolResult};
use toolbind_testbed::passthrough::{User, context_of};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, eventually, with};

/// Never answers. When it is asked, it cancels the `Cancellation` that it holds.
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

fn start_call(host: &Host, tool: &'static str, context: Context) -> JoinHandle<ToolResult> {
    let registry = host.registry().clone();
    tokio::spawn(async move { registry.call_with(tool, "{}", context).await })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_outlives_another_call_that_it_was_put_through() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    // In about half of the rounds, the question first goes to the client of the other call.
    // That client cancels its call, and the question must then go to the right one.
    let mut detours = 0;
    for round in 1..=40 {
        let cancellation = Cancellation::default();
        let silent = Arc::new(Silent(cancellation.clone()));
        let context = context_of(silent).with_cancellation(cancellation.clone());
        let other = start_call(&host, "s/hang", context);
        eventually("the other call", || {
            sandbox.events("s", "holding hang").len() == round
        });

        let asker = start_call(&host, "s/ask", context_of(Arc::new(User::default())));
        assert_eq!(asker.await.unwrap().text(), r#"{"name":"Who? Ann"}"#);
        if cancellation.is_cancelled() {
            detours += 1;
        }
        cancellation.cancel();
        assert!(other.await.unwrap().is_error);
    }
    assert!(detours > 0);
}

/// Never answers, and signals when it is asked and when the question is taken back.
#[derive(Default)]
struct Waiting {
    asked: Signal,
    dropped: Signal,
}

struct RaiseOnDrop(Signal);

impl Drop for RaiseOnDrop {
    fn drop(&mut self) {
        self.0.raise();
    }
}

impl Client for Waiting {
    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async {
            let _question = RaiseOnDrop(self.dropped.clone());
            self.asked.raise();
            std::future::pending().await
        })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_that_the_server_withdraws_is_taken_back_from_the_user() {
    let sandbox = Sandbox::new();
    let entry = with(sandbox.script("s", ""), json!({"timeoutMs": 3_600_000}));
    sandbox.configure(json!({"s": entry}));
    let host = sandbox.host();
    let user = Arc::new(Waiting::default());
    let asker = start_call(&host, "s/ask", context_of(user.clone()));
    eventually("the question", || user.asked.is_raised());
    assert!(!user.dropped.is_raised());

    call(&host, "s/look", json!({"withdraw": true})).await;
    eventually("the question's end", || user.dropped.is_raised());
    asker.abort();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_over_the_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "")}));
    let host = sandbox.host();
    let context = context_of(Arc::new(Silent(Cancellation::default())));
    let arguments = r#"{"times": 33}"#;
    let result = host.registry().call_with("s/ask", arguments, context).await;
    assert_has(&result.text(), &["too many questions are open"]);
}
