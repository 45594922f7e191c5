//! A running tool's line to the client: progress, logs and questions, in either generation.
//!
//! With a handshake, a question is a request to the client. Without one, it ends the round with
//! `input_required`, and the answer comes with the client's next attempt.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::oneshot;
use toolbind_registry::{BoxFuture, Cancellation, Client, LogLevel, Question, Result};

use crate::lock;
use crate::message::notification;
use crate::seal::{digest, nonce};
use crate::session::{Link, Terms, capability};

/// How long a user has to answer.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(600);

pub(crate) struct Exchange(pub(crate) Mutex<Round>);

/// What belongs to the request that is driving the call now.
pub(crate) struct Round {
    pub(crate) link: Link,
    pub(crate) terms: Terms,
    pub(crate) closing: Cancellation,
    pub(crate) progress_token: Value,
    /// By key: `{"answer": JSON text, "question": digest}`. Parsed, an answer takes many times its size.
    pub(crate) answers: Map<String, Value>,
    pub(crate) unanswered: BTreeMap<String, Question>,
    /// How often each key was used, so that asking again is a new question.
    pub(crate) uses: BTreeMap<String, usize>,
    pub(crate) missing_capability: Option<String>,
    /// The driver of the call, and the tasks that wait for an answer.
    pub(crate) wakers: Vec<Waker>,
}

impl Round {
    pub(crate) fn watch(&mut self, waker: &Waker) {
        if !self.wakers.iter().any(|known| known.will_wake(waker)) {
            self.wakers.push(waker.clone());
        }
    }

    pub(crate) fn wake(&mut self) {
        self.wakers.drain(..).for_each(Waker::wake);
    }
}

/// Ties an answer to the words that the user saw.
pub(crate) fn fingerprint(question: &Question) -> String {
    digest(question.params.to_string().as_bytes())
}

impl Exchange {
    fn notify(&self, method: &str, params: impl FnOnce(&Round) -> Option<Value>) {
        let round = lock(&self.0);
        let Some((outlet, params)) = round.link.outlet.clone().zip(params(&round)) else {
            return;
        };
        drop(round);
        outlet.send(notification(method, &params));
    }

    async fn ask_by_request(&self, question: Question) -> Result<Value> {
        struct Waiting(Link, String);

        impl Drop for Waiting {
            fn drop(&mut self) {
                let is_abandoned = lock(&self.0.session.waiting).remove(&self.1).is_some();
                if let Some(outlet) = self.0.outlet.as_ref().filter(|_| is_abandoned) {
                    outlet.insist(notification(
                        "notifications/cancelled",
                        &json!({"requestId": self.1}),
                    ));
                }
            }
        }

        let waiting = Waiting(lock(&self.0).link.clone(), nonce());
        let (Waiting(link, id), (sender, receiver)) = (&waiting, oneshot::channel());
        lock(&link.session.waiting).insert(id.clone(), sender);
        let request = json!({"jsonrpc": "2.0", "id": id, "method": question.method, "params": question.params});
        if !link
            .outlet
            .as_ref()
            .is_some_and(|outlet| outlet.insist(request.to_string().into()))
        {
            return Err("the question could not be sent to the client".into());
        }
        let (mut receiver, closing) = (receiver, lock(&self.0).closing.clone());
        let answer = closing.unless_cancelled(tokio::time::timeout(ANSWER_TIME, &mut receiver));
        let answer = link.session.ended.unless_cancelled(answer).await.flatten();
        // Several things can end the wait at once: the last of the input may be the answer, and
        // its end stops the server. So the cause is read from the state, not from who woke us.
        match answer
            .and_then(|timely| timely.ok()?.ok())
            .or_else(|| receiver.try_recv().ok())
        {
            Some(answer) => Ok(answer?),
            None if link.session.ended.is_cancelled() => {
                Err("the client left before it answered the question".into())
            }
            None if closing.is_cancelled() => {
                Err("the server stopped before the question was answered".into())
            }
            None => Err("the client did not answer the question in time".into()),
        }
    }

    async fn ask_by_retry(&self, question: Question) -> Value {
        let key = match *lock(&self.0)
            .uses
            .entry(question.key.clone())
            .and_modify(|uses| *uses += 1)
            .or_insert(1)
        {
            1 => question.key.clone(),
            uses => format!("{}_{uses}", question.key),
        };
        let asked = fingerprint(&question);
        poll_fn(|task| {
            let mut round = lock(&self.0);
            // A client may answer a tool's question in advance, but never an approval.
            let fits = |given: &&Value| {
                given["question"] == *asked
                    || (given["question"].is_null() && question.key != Question::APPROVAL)
            };
            if let Some(given) = round.answers.get(&key).filter(fits) {
                let answer = given["answer"].as_str().and_then(|text| text.parse().ok());
                return Poll::Ready(answer.unwrap_or_default());
            }
            if round
                .unanswered
                .insert(key.clone(), question.clone())
                .is_none()
            {
                round.wake();
            }
            round.watch(task.waker());
            Poll::Pending
        })
        .await
    }
}

impl Client for Exchange {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.notify("notifications/progress", |round| {
            let mut params = json!({"progressToken": round.progress_token, "progress": done, "total": total, "message": message});
            params.as_object_mut()?.retain(|_, value| !value.is_null());
            (params.get("progressToken").is_some() && done.is_finite()).then_some(params)
        });
    }

    fn log(&self, level: LogLevel, data: Value) {
        self.notify("notifications/message", |round| {
            // A session's level can change while the call runs.
            let session = lock(&round.link.session.terms)
                .clone()
                .filter(|_| !round.terms.is_stateless());
            (level >= session.as_ref().unwrap_or(&round.terms).log_level?)
                .then(|| json!({"level": level, "data": data}))
        });
    }

    fn supports(&self, method: &str) -> bool {
        let round = lock(&self.0);
        let is_reachable = || {
            round
                .link
                .outlet
                .as_ref()
                .is_some_and(|outlet| outlet.is_open())
        };
        round.terms.supports(method) && (round.terms.is_stateless() || is_reachable())
    }

    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async move {
            if !self.supports(&question.method) {
                let needed = capability(&question.method);
                lock(&self.0).missing_capability = Some(needed.into());
                return Err(format!(
                    "the tool has a question, and the client lacks the `{needed}` capability"
                )
                .into());
            }
            let is_stateless = lock(&self.0).terms.is_stateless();
            if is_stateless {
                Ok(self.ask_by_retry(question).await)
            } else {
                self.ask_by_request(question).await
            }
        })
    }
}
