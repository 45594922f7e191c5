//! The client as a running tool sees it: progress, logs and questions.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard};
use std::task::Poll;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;
use toolbind_registry::{BoxFuture, Client, LogLevel, Question, Result, lock};

use super::round::Round;
use super::state::{ANSWER_TIME, fingerprint};
use crate::profile::capability_for;
use crate::session::Peer;
use crate::signer::random_id;
use crate::wire::notification;

/// It lasts for the whole call, and holds the call's present round.
pub(super) struct CallClient(Mutex<Round>);

impl Client for CallClient {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let token = self.round().progress_token.clone();
        if token.is_null() || !done.is_finite() {
            return;
        }
        let mut params = json!({"progressToken": token, "progress": done});
        if let Some(total) = total.filter(|total| total.is_finite()) {
            params["total"] = total.into();
        }
        if let Some(message) = message {
            params["message"] = message.into();
        }
        self.notify("notifications/progress", &params);
    }

    fn log(&self, level: LogLevel, data: Value) {
        if self.least_log_level().is_some_and(|least| level >= least) {
            self.notify(
                "notifications/message",
                &json!({"level": level, "data": data}),
            );
        }
    }

    fn supports(&self, method: &str) -> bool {
        let round = self.round();
        let takes_requests = round
            .peer
            .outlet
            .as_ref()
            .is_some_and(|outlet| outlet.is_open());
        round.profile.supports(method) && (round.profile.is_stateless() || takes_requests)
    }

    /// Over HTTP, each request without a session has one of its own.
    fn session(&self) -> Option<u64> {
        Some(self.round().peer.session.number())
    }

    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async move {
            if !self.supports(&question.method) {
                let needed = capability_for(&question.method);
                self.round().missing_capability = Some(needed.into());
                let message = format!(
                    "the tool has a question, and the client lacks the `{needed}` capability"
                );
                return Err(message.into());
            }
            let is_stateless = self.round().profile.is_stateless();
            if is_stateless {
                Ok(self.ask_by_pausing(question).await)
            } else {
                self.ask_by_request(question).await
            }
        })
    }
}

impl CallClient {
    pub(super) fn new(first: Round) -> Self {
        Self(Mutex::new(first))
    }

    pub(super) fn round(&self) -> MutexGuard<'_, Round> {
        lock(&self.0)
    }

    fn notify(&self, method: &str, params: &Value) {
        // Sending may block, so the round must not stay locked.
        let outlet = self.round().peer.outlet.clone();
        if let Some(outlet) = outlet {
            outlet.send(notification(method, params));
        }
    }

    fn least_log_level(&self) -> Option<LogLevel> {
        let round = self.round();
        // A session's level can change while the call runs.
        if !round.profile.is_stateless()
            && let Some(session) = &*lock(&round.peer.session.profile)
        {
            return session.log_level;
        }
        round.profile.log_level
    }

    async fn ask_by_request(&self, question: Question) -> Result<Value> {
        let peer = self.round().peer.clone();
        let closing = self.round().server_closing.clone();
        let (sender, mut receiver) = oneshot::channel();
        let open = OpenQuestion {
            peer: &peer,
            id: random_id(),
        };
        lock(&peer.session.questions).insert(open.id.clone(), sender);
        let request = json!({
            "jsonrpc": "2.0",
            "id": open.id,
            "method": question.method,
            "params": question.params,
        });
        if !peer
            .outlet
            .as_ref()
            .is_some_and(|outlet| outlet.send_always(request.to_string().into()))
        {
            return Err("the question could not be sent to the client".into());
        }

        let waiting = closing.unless_raised(timeout(ANSWER_TIME, &mut receiver));
        if let Some(Ok(Ok(answer))) = peer.session.ended.unless_raised(waiting).await.flatten() {
            return answer;
        }
        // Several things can end the wait at once: the last of the input may
        // be the answer, and its end stops the server. So the cause is read
        // from the state, and not from which of them was seen first.
        if let Ok(answer) = receiver.try_recv() {
            answer
        } else if peer.session.ended.is_raised() {
            Err("the client left before it answered the question".into())
        } else if closing.is_raised() {
            Err("the server stopped before the question was answered".into())
        } else {
            Err("the client did not answer the question in time".into())
        }
    }

    /// Puts the question into the round, which makes the call pause, and waits
    /// for a round that has its answer.
    async fn ask_by_pausing(&self, question: Question) -> Value {
        let key = self.round().unique_key(&question.key);
        let asked = fingerprint(&question);
        poll_fn(|task| {
            let mut round = self.round();
            if let Some(given) = round.answers.get(&key) {
                let is_for_this_question = match &given.question {
                    Some(answered) => *answered == asked,
                    // A client may answer in advance, but never an approval.
                    None => question.key != Question::APPROVAL,
                };
                if is_for_this_question {
                    return Poll::Ready(given.answer.parse().unwrap_or_default());
                }
            }
            let is_new = round
                .unanswered
                .insert(key.clone(), question.clone())
                .is_none();
            if is_new {
                round.wake_all();
            }
            round.wake_later(task.waker());
            Poll::Pending
        })
        .await
    }
}

/// A request to the client. If it is dropped unanswered, it is withdrawn.
struct OpenQuestion<'a> {
    peer: &'a Peer,
    id: String,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let is_unanswered = lock(&self.peer.session.questions)
            .remove(&self.id)
            .is_some();
        if is_unanswered && let Some(outlet) = &self.peer.outlet {
            let params = json!({"requestId": self.id});
            outlet.send_always(notification("notifications/cancelled", &params));
        }
    }
}
