//! Answers a server's requests, or has the right client answer them.

use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use toolbind_registry::json::Object;
use toolbind_registry::outside::Audience;
use toolbind_registry::{Context, Question, RelayError, Signal, lock};
use toolbind_wire::{ErrorCode, RpcError, write};

use super::active_call::{ActiveCall, OpenQuestion};
use super::link::{Link, Roots, Transport};

/// How many open questions a call may have, and how many a server.
const MAX_OF_CALL: usize = 32;
const MAX_OF_SERVER: usize = 512;
const MAX_QUESTION_BYTES: usize = 16 << 20;
/// A server that has this much to read gets no answer to a ping.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// How long a server gets to ask for the roots again, and the client to give them.
const ROOTS_ASKING_TIME: Duration = Duration::from_millis(500);
const ROOTS_ANSWER_TIME: Duration = Duration::from_secs(10);
/// A server looks at its new roots before it uses them, and does not say when it is done.
const ROOTS_SETTLING_TIME: Duration = Duration::from_millis(100);

type Answer = Result<Box<RawValue>, RpcError>;

impl Link {
    /// `calls` are those that the request may be for, unless they are several people's.
    pub(super) fn answer(
        self: &Arc<Self>,
        id: String,
        method: &str,
        params: &str,
        calls: Option<Vec<Arc<ActiveCall>>>,
    ) {
        if matches!(&self.transport, Transport::Pipes(it) if it.unread_bytes() > MAX_BACKLOG_BYTES)
            && !is_question(method)
        {
            return;
        }
        if method == "ping" {
            return self.send_soon(write::result(&id, "{}"));
        }
        if lock(&self.questions).contains_key(&id) {
            return;
        }
        let (question, askees) = match self.route(method, params, calls) {
            Ok(routed) => routed,
            Err(error) => return self.send_soon(write::error(&id, &error.fields)),
        };
        let withdrawn = Signal::default();
        lock(&self.questions).insert(id.clone(), withdrawn.clone());
        let is_for_roots = method == Question::ROOTS;
        if is_for_roots {
            self.roots.send_replace(Roots::Asking);
        }
        let link = self.clone();
        self.spawn_for_calls(async move {
            let answer = withdrawn.unless_raised(askees.ask(question)).await;
            lock(&link.questions).remove(&id);
            let message = match answer {
                Some(Ok(result)) => Some(write::result(&id, result.get())),
                Some(Err(error)) => Some(write::error(&id, &error.fields)),
                None => None,
            };
            if let Some(message) = message {
                let _ = link.send(message).await;
            }
            if is_for_roots {
                link.roots.send_replace(Roots::Given);
            }
        });
    }

    /// The server no longer wants the answer.
    pub(super) fn withdraw(&self, id: &str) {
        if let Some(withdrawn) = lock(&self.questions).get(id) {
            withdrawn.raise();
        }
    }

    fn route(
        &self,
        method: &str,
        params: &str,
        calls: Option<Vec<Arc<ActiveCall>>>,
    ) -> Result<(Question, Askees), RpcError> {
        let lacking = |what: &str| RpcError::new(ErrorCode::MethodNotFound, what);
        let audience = self.surroundings.audience();
        let is_for_roots = method == Question::ROOTS;
        if !is_question(method) || (is_for_roots && !matches!(audience, Audience::One(_))) {
            return Err(lacking("this client does not have that method"));
        }
        let mut question = read_question("server_question", method, params)?;
        question.replayable = false;
        let Some(mut calls) = calls else {
            return Err(RpcError::internal(
                "the question belongs to no single user's call: another client has one open, or \
                 gave one up in the last 10 minutes. Each HTTP request without a session counts \
                 as a client",
            ));
        };
        let is_full = |call: &Arc<ActiveCall>| call.open_questions() >= MAX_OF_CALL * calls.len();
        if lock(&self.questions).len() >= MAX_OF_SERVER || calls.iter().any(is_full) {
            return Err(RpcError::internal("too many questions are open"));
        }
        let supports = |call: &Arc<ActiveCall>| call.context.supports(question.needs());
        // The newest call is the likeliest. A stateless client may never come back to one
        // that carries a question already.
        calls.reverse();
        calls.sort_by_cached_key(|call| (!supports(call), call.is_carrying()));
        let mut askees = Askees::default();
        // Unless someone can be asked, the question fails at once. It must not restart
        // the time limits then, or a server could keep a call alive by asking.
        if calls.iter().any(supports) {
            askees._held_limits = calls.iter().map(OpenQuestion::new).collect();
        }
        match audience {
            Audience::One(client)
                if (calls.is_empty() || is_for_roots) && client.supports(question.needs()) =>
            {
                askees.outside_calls = Some(Context::default().with_client(client));
            }
            _ if calls.is_empty() => {
                if is_for_roots {
                    self.roots.send_replace(Roots::Missed);
                }
                return Err(RpcError::internal("no call is waiting for the answer"));
            }
            _ => {
                lock(&self.url_questions).note_question(params, &calls[0].context);
                askees.calls = calls;
            }
        }
        Ok((question, askees))
    }

    /// Holds a call back until the server has the roots that it has asked for.
    /// One that starts for this very call would otherwise refuse it.
    pub(super) async fn settle_roots(self: &Arc<Self>, context: &Context) {
        let mut roots = self.roots.subscribe();
        if *roots.borrow() == Roots::Missed && context.supports(Question::ROOTS) {
            self.notify("notifications/roots/list_changed", &Object::default());
            let asking = roots.wait_for(|it| *it != Roots::Missed);
            drop(self.within(ROOTS_ASKING_TIME, asking).await);
        }
        let answering = roots.wait_for(|it| *it != Roots::Asking);
        drop(self.within(ROOTS_ANSWER_TIME, answering).await);
        self.pause(ROOTS_SETTLING_TIME).await;
        self.roots.send_replace(Roots::Settled);
    }
}

fn is_question(method: &str) -> bool {
    [Question::ELICITATION, Question::SAMPLING, Question::ROOTS].contains(&method)
}

pub(super) fn read_question(key: &str, method: &str, params: &str) -> Result<Question, RpcError> {
    if !is_question(method) {
        let message = format!("toolbind does not pass on `{method}`");
        return Err(RpcError::new(ErrorCode::MethodNotFound, message));
    }
    if params.len() > MAX_QUESTION_BYTES {
        return Err(RpcError::invalid_params("a question may have 16 MiB"));
    }
    Question::relayed(key, method, params).map_err(RpcError::invalid_params)
}

/// Who is asked: the one client by itself, or else the client of any of these calls.
#[derive(Default)]
struct Askees {
    outside_calls: Option<Context>,
    calls: Vec<Arc<ActiveCall>>,
    _held_limits: Vec<OpenQuestion>,
}

impl Askees {
    /// If the call that carries the question ends first, the next one carries it.
    async fn ask(self, question: Question) -> Answer {
        if let Some(context) = &self.outside_calls {
            return Ok(ask(context, question).await?);
        }
        for call in self.calls.iter().filter(|call| !call.has_ended()) {
            let _carried = call.carry();
            tokio::select! {
                // The answer goes first, since it may be what ends the call.
                biased;
                answer = ask(&call.context, question.clone()) => return Ok(answer?),
                () = call.ended() => {}
            }
        }
        Err(RpcError::internal("no call is waiting for the answer"))
    }
}

pub(super) async fn ask(
    context: &Context,
    question: Question,
) -> Result<Box<RawValue>, RelayError> {
    match context.client() {
        Some(client) => client.relay_request(question).await,
        None => Err(question.unanswerable().into()),
    }
}
