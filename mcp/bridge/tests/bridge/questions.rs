//! Questions of a handshake server, which does not say which call they are for.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use toolbind::{BoxFuture, Client, Context, Host, Question, Signal, ToolResult};
use toolbind_testbed::passthrough::context_of;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, eventually, with};

/// Never answers.
struct Silent;

impl Client for Silent {
    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(std::future::pending())
    }
}

fn start_call(host: &Host, tool: &'static str, context: Context) -> JoinHandle<ToolResult> {
    let registry = host.registry().clone();
    tokio::spawn(async move { registry.call_with(tool, "{}", context).await })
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
    let context = context_of(Arc::new(Silent));
    let arguments = r#"{"times": 33}"#;
    let result = host.registry().call_with("s/ask", arguments, context).await;
    assert_has(&result.text(), &["too many questions are open"]);
}
