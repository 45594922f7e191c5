//! One request for a caller. A request that may have run is never sent again.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::SemaphorePermit;
use toolbind_registry::json::Object;
use toolbind_registry::outside::{Audience, Backoff, ClientChange};
use toolbind_registry::{Context, FailureKind, LogLevel, LogWish, Question, RelayError, lock};
use toolbind_wire::meta;

use super::active_call::ActiveCall;
use super::capabilities;
use super::inbox::{Outcome, Purpose};
use super::link::{Link, Roots};
use super::live::{Connection, MAX_CALLS};
use super::questions::{ask, read_question};
use crate::transports::Failure;

const MAX_ROUNDS: usize = 32;
const MAX_QUESTIONS_A_ROUND: usize = 32;
/// Between rounds in which the server only wants to be asked again.
const POLLING: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(30));
/// A call waits for room as long as the server answers some call this often.
const STALL_TIME: Duration = Duration::from_secs(1);
const SET_LEVEL_TIME: Duration = Duration::from_secs(2);

pub(crate) struct CallError {
    pub(crate) error: RelayError,
    /// Whether the server has surely not run it, and a new connection would.
    pub(crate) may_be_repeated: bool,
}

impl From<RelayError> for CallError {
    fn from(error: RelayError) -> Self {
        Self {
            error,
            may_be_repeated: false,
        }
    }
}

impl Connection {
    /// A stateless server asks its questions by pausing, so this may take several rounds.
    pub(crate) async fn call(
        &self,
        method: &'static str,
        params: &mut Object,
        context: &Context,
    ) -> Result<Object, CallError> {
        let result = match self.round(method, params, context).await? {
            Ok(result) => result,
            // The boxes keep rare cases from making every call's future larger.
            Err(failure) => return Err(Box::pin(self.failed_first_round(failure, context)).await),
        };
        if !is_paused(&result) {
            return Ok(self.finish(method, result, context)?);
        }
        Ok(Box::pin(self.later_rounds(method, params, result, context)).await?)
    }

    async fn failed_first_round(&self, failure: Failure, context: &Context) -> CallError {
        let words = failure.to_string().to_lowercase();
        // Any other 400 could be the end of a call that has run.
        let blames_session = failure.status() == Some(404)
            || words.contains("session")
            || words.contains("initializ");
        CallError {
            may_be_repeated: self.link.has_lost_session(&failure).await && blames_session,
            error: self.explain_failure(failure, context).await,
        }
    }

    async fn later_rounds(
        &self,
        method: &'static str,
        params: &mut Object,
        mut result: Object,
        context: &Context,
    ) -> Result<Object, RelayError> {
        let mut backoff = POLLING;
        for _ in 1..MAX_ROUNDS {
            let answers = self
                .ask_all(&result.object("inputRequests"), context)
                .await?;
            params.retain(|key| key != "inputResponses" && key != "requestState");
            if answers.is_empty() {
                self.link.pause(backoff.next_delay()).await;
            } else {
                params.set("inputResponses", answers);
            }
            if let Some(state) = result.get("requestState") {
                params.set_json("requestState", state);
            }
            result = match self.round(method, params, context).await? {
                Ok(result) => result,
                Err(failure) => return Err(self.explain_failure(failure, context).await),
            };
            if !is_paused(&result) {
                return self.finish(method, result, context);
            }
        }
        Err(self.failure(
            &format!("still wanted more input after {MAX_ROUNDS} rounds"),
            context,
        ))
    }

    async fn ask_all(&self, requests: &Object, context: &Context) -> Result<Object, RelayError> {
        let mut asking = Vec::new();
        for (key, _) in requests.fields() {
            let request = requests.object(key);
            let method = request.text("method").unwrap_or_default();
            let is_shared = matches!(self.link.surroundings.audience(), Audience::Many);
            // The prefix keeps a server from posing as policy's own question.
            let own_key = format!("server_{key}");
            let question = read_question(&own_key, &method, request.get("params").unwrap_or("{}"));
            match question {
                Ok(_) if asking.len() == MAX_QUESTIONS_A_ROUND => {
                    return Err(self.failure("asked too many questions at once", context));
                }
                Ok(question) if !is_shared || method != Question::ROOTS => asking.push(question),
                _ => {
                    let what = format!("asked for `{method}`, which it was not offered");
                    return Err(self.failure(&what, context));
                }
            }
        }
        // A client's refusal is no error of the server's, so it goes on as text.
        let answering = try_join_all(asking.into_iter().map(|question| ask(context, question)));
        let given = answering
            .await
            .map_err(|error| RelayError::Failed(error.into()))?;
        let mut answers = Object::default();
        for ((key, _), answer) in requests.fields().zip(given) {
            answers.set_json(key, answer.get());
        }
        Ok(answers)
    }

    /// The outer error is for a request that was not sent.
    async fn round(
        &self,
        method: &'static str,
        params: &mut Object,
        context: &Context,
    ) -> Result<Outcome, RelayError> {
        let link = &self.link;
        let _room = match self.room.try_acquire() {
            Ok(room) => room,
            Err(_) => Box::pin(self.wait_for_room(context)).await?,
        };
        let wish = context
            .client()
            .map_or(LogWish::Nothing, |it| it.log_wish());
        if let Some(level) = self.new_log_level(wish) {
            let params = Object::default().with("level", level);
            let _ = Box::pin(link.within(SET_LEVEL_TIME, link.request("logging/setLevel", params)))
                .await;
        }
        let call = Arc::new(ActiveCall::new(context.clone()));
        let mut flight = link.prepare(Purpose::Call(call.clone()));
        if *link.roots.borrow() != Roots::Settled {
            Box::pin(link.settle_roots(context)).await;
        }
        params.set_object("_meta", &self.meta_of(flight.id, wish, context));
        flight.send(method, params);
        Ok(tokio::select! {
            biased;
            outcome = flight.reply() => outcome,
            time = call.overdue(link.call_time, &link.runtime) => Err(Failure::TimedOut(time)),
        })
    }

    /// Waiting holds a place in the gateway, which other clients need.
    async fn wait_for_room(&self, context: &Context) -> Result<SemaphorePermit<'_>, RelayError> {
        let is_shared = matches!(self.link.surroundings.audience(), Audience::Many);
        let mut waiting = std::pin::pin!(self.room.acquire());
        let mut replies = None;
        loop {
            let now = Some(lock(&self.link.inbox).replies);
            if is_shared || std::mem::replace(&mut replies, now) == now {
                let what = format!("has {MAX_CALLS} calls open; try again later");
                return Err(self.failure(&what, context));
            }
            if let Ok(Ok(room)) = self.link.within(STALL_TIME, &mut waiting).await {
                return Ok(room);
            }
        }
    }

    /// Progress is always asked for, since it shows that a long call is alive.
    fn meta_of(&self, id: u64, wish: LogWish, context: &Context) -> Object {
        let mut fields = context
            .client()
            .map(|it| it.request_meta())
            .unwrap_or_default();
        fields.set(meta::PROGRESS_TOKEN, id);
        if !self.link.is_stateless() {
            return fields;
        }
        let capabilities = capabilities::of_caller(context, || self.link.surroundings.audience());
        capabilities::add_stateless_meta(&mut fields, &capabilities);
        match wish {
            LogWish::Nothing => {}
            LogWish::Unsaid => fields.set_json(meta::LOG_LEVEL, r#""info""#),
            LogWish::AtLeast(level) => fields.set(meta::LOG_LEVEL, level),
        }
        fields
    }

    /// A handshake server has one level for all callers, so it gets the lowest.
    fn new_log_level(&self, wish: LogWish) -> Option<LogLevel> {
        let LogWish::AtLeast(wanted) = wish else {
            return None;
        };
        if self.link.is_stateless() || !self.introduction().has("logging") {
            return None;
        }
        let is_alone = matches!(self.link.surroundings.audience(), Audience::One(_));
        // Among several clients, one's high level must not silence the others.
        let wanted = if is_alone {
            wanted
        } else {
            wanted.min(LogLevel::Info)
        };
        let mut level = lock(&self.log_level);
        let is_new = level.is_none_or(|level| wanted < level || (is_alone && wanted != level));
        is_new.then(|| *level.insert(wanted))
    }

    pub(crate) fn client_changed(&self, change: ClientChange) {
        match change {
            ClientChange::LogLevel => self.client_changed_log_level(),
            ClientChange::Roots if self.link.is_stateless() => {}
            ClientChange::Roots => {
                if self.link.surroundings.capabilities().get("roots").is_some() {
                    self.link
                        .notify("notifications/roots/list_changed", &Object::default());
                }
            }
        }
    }

    pub(super) fn client_changed_log_level(&self) {
        if let Audience::One(client) = self.link.surroundings.audience()
            && let Some(level) = self.new_log_level(client.log_wish())
        {
            self.link
                .tell("logging/setLevel", Object::default().with("level", level));
        }
    }

    pub(super) fn failure(&self, what: &str, context: &Context) -> RelayError {
        let failure = self.link.explainer.explain(what);
        failure.for_caller(FailureKind::Failed, context).into()
    }
}

impl Link {
    /// Sends a request now, whose outcome matters to no one.
    pub(super) fn tell(self: &Arc<Self>, method: &'static str, params: Object) {
        let mut flight = self.start(Purpose::Own, method, params);
        let limit = self.call_time;
        self.spawn(async move { drop(tokio::time::timeout(limit, flight.reply()).await) });
    }
}

fn is_paused(result: &Object) -> bool {
    result.get("resultType") == Some(r#""input_required""#)
}
