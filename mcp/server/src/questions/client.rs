//! The client as a running tool sees it: progress, logs and questions.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::task::Poll;

use serde_json::Value;
use serde_json::value::RawValue;
use toolbind_registry::json::Object;
use toolbind_registry::{
    BoxFuture, Client, HostView, LogLevel, LogWish, Question, RelayError, Result, RuleKeeper,
    ToolError, lock,
};
use toolbind_wire::{meta, write};

use super::requests::{ask, wants_log};
use super::round::Round;
use super::state::fingerprint;
use crate::listing::Lister;
use crate::profile::capability_for;

/// It lasts for the whole call, and holds the call's present round.
pub(super) struct CallClient {
    round: Mutex<Round>,
    surroundings: Arc<Surroundings>,
}

/// What all calls of one server share.
pub(crate) struct Surroundings {
    pub(crate) lister: Arc<Lister>,
    pub(crate) rule_keeper: Option<Arc<dyn RuleKeeper>>,
}

impl Client for CallClient {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if !done.is_finite() || self.round().progress_token.is_null() {
            return;
        }
        let mut params = Object::default().with("progress", done);
        if let Some(total) = total.filter(|total| total.is_finite()) {
            params.set("total", total);
        }
        if let Some(message) = message {
            params.set("message", message);
        }
        self.relay_notification("notifications/progress", params);
    }

    fn log(&self, level: LogLevel, data: Value) {
        if level >= LogLevel::Info || matches!(self.log_wish(), LogWish::AtLeast(_)) {
            let params = Object::default().with("level", level).with("data", data);
            self.relay_notification("notifications/message", params);
        }
    }

    fn relay_notification(&self, method: &str, mut params: Object) {
        let is_wanted = match method {
            "notifications/progress" => {
                let token = self.round().progress_token.clone();
                params.set(meta::PROGRESS_TOKEN, &token);
                !token.is_null()
            }
            "notifications/message" => wants_log(self.log_wish(), &params),
            _ => !self.round().profile.is_stateless(),
        };
        if !is_wanted {
            return;
        }
        // Sending may block, so the round must not stay locked.
        let peer = self.round().peer.clone();
        let mut outlet = peer.outlet.filter(|outlet| outlet.is_open());
        // This one may come after the call, whose HTTP response is then over.
        if outlet.is_none() && method == "notifications/elicitation/complete" {
            outlet = lock(&peer.session.stream).as_ref().and_then(Weak::upgrade);
        }
        if let Some(outlet) = outlet {
            outlet.send(write::notification(method, &params));
        }
    }

    fn log_wish(&self) -> LogWish {
        let round = self.round();
        // A session's level can change while the call runs.
        if !round.profile.is_stateless()
            && let Some(session) = &*lock(&round.peer.session.profile)
        {
            return session.log_wish;
        }
        round.profile.log_wish
    }

    fn request_meta(&self) -> Object {
        self.round().meta.clone()
    }

    fn supports(&self, need: &str) -> bool {
        let round = self.round();
        round.profile.supports(need) && round.can_ask()
    }

    fn capabilities(&self) -> Option<Arc<str>> {
        let round = self.round();
        let declared = round.profile.capabilities.clone()?;
        round.can_ask().then_some(declared)
    }

    /// Over HTTP, each request without a session has one of its own.
    fn session(&self) -> Option<u64> {
        Some(self.round().peer.session.number())
    }

    fn name(&self) -> Option<Arc<str>> {
        self.round().profile.name.clone()
    }

    fn host_view(&self) -> Option<HostView> {
        let host = self.round().profile.host();
        Some(self.surroundings.lister.listing().view_from(host))
    }

    fn rule_keeper(&self) -> Option<Arc<dyn RuleKeeper>> {
        self.surroundings.rule_keeper.clone()
    }

    fn owns_rules(&self) -> bool {
        self.round().peer.is_sole_host
    }

    fn request(&self, question: Question) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async move {
            match self.relay_request(question).await {
                Ok(answer) => Ok(answer.get().parse().unwrap_or_default()),
                Err(error) => Err(error.into()),
            }
        })
    }

    fn relay_request(
        &self,
        question: Question,
    ) -> BoxFuture<'_, Result<Box<RawValue>, RelayError>> {
        Box::pin(async move {
            if !self.supports(question.needs()) {
                self.round().missing_capability = Some(question.needs().into());
                let needed = capability_for(question.needs());
                let message = format!(
                    "the tool has a question, and the client lacks the `{needed}` capability for it"
                );
                return Err(ToolError::from(message).into());
            }
            let is_stateless = self.round().profile.is_stateless();
            if is_stateless {
                return Ok(self.ask_by_pausing(question).await);
            }
            let peer = self.round().peer.clone();
            let closing = self.round().server_closing.clone();
            ask(&peer, &question, &closing).await
        })
    }
}

impl CallClient {
    pub(super) fn new(first: Round, surroundings: Arc<Surroundings>) -> Self {
        Self {
            round: Mutex::new(first),
            surroundings,
        }
    }

    pub(super) fn round(&self) -> MutexGuard<'_, Round> {
        lock(&self.round)
    }

    /// Puts the question into the round, which makes the call pause, and waits
    /// for a round that has its answer.
    async fn ask_by_pausing(&self, question: Question) -> Box<RawValue> {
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
                    return Poll::Ready(
                        RawValue::from_string(given.answer.clone()).unwrap_or_default(),
                    );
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
