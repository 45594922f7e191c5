//! Checks what passes between a caller and a scripted server, whatever lies between the two.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolbind::{Approval, BoxFuture, Cancellation, Client, Context, Host, Question};

use crate::sandbox::Sandbox;
use crate::stage::{assert_has, call, eventually, tools};

/// A client that answers each question with the name Ann, and records progress.
#[derive(Debug, Default)]
pub struct User {
    reports: Mutex<Vec<f64>>,
    /// Is cancelled at the third report.
    has_had_enough: Cancellation,
}

impl User {
    /// How much was done at each progress report so far.
    pub fn reports(&self) -> Vec<f64> {
        self.reports.lock().unwrap().clone()
    }
}

impl Client for User {
    fn progress(&self, done: f64, _: Option<f64>, _: Option<&str>) {
        let mut reports = self.reports.lock().unwrap();
        reports.push(done);
        if reports.len() == 3 {
            self.has_had_enough.cancel();
        }
    }

    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        let message = question.params["message"].as_str().unwrap();
        let answer = json!({"action": "accept", "content": {"name": format!("{message} Ann")}});
        Box::pin(async move { Ok(answer) })
    }
}

/// The context of an approved call, whose questions and progress go to `client`.
pub fn context_of(client: Arc<dyn Client>) -> Context {
    Context::default()
        .with_approval(Approval::ByUser)
        .with_client(client)
}

/// How a server learns that a call was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelledBy {
    /// It gets `notifications/cancelled`.
    Notification,
    /// The client closes the connection, as it does over stateless HTTP.
    HangingUp,
}

/// Checks results, questions, progress, cancellation and a change of the tool list.
///
/// `entry` must lead to a scripted server whose journal is called `s`.
pub async fn assert_everything_passes(sandbox: &Sandbox, entry: Value, cancelled_by: CancelledBy) {
    sandbox.configure(json!({"s": entry}));
    let host = sandbox.host();
    assert_results_arrive_unchanged(&host).await;
    assert_an_odd_result_shows_its_payload(&host).await;
    assert_a_question_is_answered(&host).await;
    assert_a_call_is_cancelled_after_its_progress(&host).await;
    if cancelled_by == CancelledBy::Notification {
        sandbox.await_event("s", "notifications/cancelled");
    }
    assert_a_new_list_arrives(sandbox, &host).await;
    host.bridge().shutdown().await;
}

async fn assert_results_arrive_unchanged(host: &Host) {
    let success = json!({
        "content": [
            {"type": "text", "text": "a", "annotations": {"audience": ["user"], "priority": 0.3}},
            {"type": "image", "data": "AA==", "mimeType": "image/png"},
            {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
            {"type": "resource", "resource": {"uri": "a://b", "blob": "AA=="}},
            {"type": "resource_link", "uri": "a://b", "name": "b"},
        ],
        "structuredContent": {"n": 1},
        "isError": false,
        "_meta": {"x/y": 1},
    });
    let failure = json!({
        "content": [{"type": "hologram", "beams": 3}],
        "isError": true,
        "_meta": {"x/y": 1},
    });
    for sent in [success, failure] {
        let received = call(host, "s/echo", json!({"result": sent})).await;
        assert_eq!(json!(received), sent);
    }
}

async fn assert_an_odd_result_shows_its_payload(host: &Host) {
    for (sent, is_error) in [
        (json!({"answer": 42}), false),
        (json!({"tools": []}), false),
        (json!({"content": "text"}), true),
    ] {
        let received = call(host, "s/echo", json!({"result": sent})).await;
        assert_eq!(received.is_error, is_error, "{sent}");
        assert_has(&received.text(), &[&sent.to_string()]);
    }
}

async fn assert_a_question_is_answered(host: &Host) {
    let context = context_of(Arc::new(User::default()));
    let result = host.registry().call_with("s/ask", "{}", context).await;
    assert_eq!(result.text(), r#"{"name":"Who? Ann"}"#);
}

async fn assert_a_call_is_cancelled_after_its_progress(host: &Host) {
    let user = Arc::new(User::default());
    let context = context_of(user.clone()).with_cancellation(user.has_had_enough.clone());
    let registry = host.registry();
    let arguments = r#"{"hang": true}"#;
    let result = registry.call_with("s/progress", arguments, context).await;
    assert!(result.is_error);
    assert_eq!(user.reports(), [1.0, 2.0, 3.0]);
}

async fn assert_a_new_list_arrives(sandbox: &Sandbox, host: &Host) {
    let is_listed = |tool: &str| tools(host, "s").contains(&tool.into());
    sandbox.await_event("s", "holding changes");
    call(host, "s/grow", json!({})).await;
    eventually("the new list", || is_listed("grown"));
    assert!(!is_listed("look"));
    assert_eq!(call(host, "s/grown", json!({})).await.text(), "grown {}");
}
