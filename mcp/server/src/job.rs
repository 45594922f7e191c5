//! A request that runs a user's code: it can be cancelled, and can pause for an answer.
//!
//! A paused call is kept, so that it goes on where it stopped. Its signed state also holds every
//! answer so far, so that another replica can run it again from the start.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use serde_json::{Map, Value, json};
use tokio::task::AbortHandle;
use toolbind_registry::{BoxFuture, Cancellation, Content, Context, Question, ToolResult};

use crate::exchange::{ANSWER_TIME, Exchange, Round, fingerprint};
use crate::message::{Fault, INTERNAL_ERROR, MISSING_CAPABILITY, Reply, is_id, value};
use crate::protocol::{Request, Step};
use crate::seal::nonce;
use crate::session::{Session, Terms};
use crate::{MAX_IN_FLIGHT, Server, lock};

const MAX_ADVANCE_ANSWERS: usize = 100;

pub(crate) struct Job {
    /// Gives no reply when it was cancelled.
    pub(crate) future: BoxFuture<'static, Option<Reply>>,
    pub(crate) may_block: bool,
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "only HTTP cancels by hanging up")
    )]
    pub(crate) cancellation: Cancellation,
}

impl Job {
    /// Finishes the job off the calling thread. One that may block gets a thread of its own.
    pub(crate) fn spawn(self, deliver: impl FnOnce(Option<Reply>) + Send + 'static) {
        let (runtime, future) = (tokio::runtime::Handle::current(), self.future);
        let task = async move { deliver(future.await) };
        if self.may_block {
            runtime
                .clone()
                .spawn_blocking(move || runtime.block_on(task));
        } else {
            runtime.spawn(task);
        }
    }

    /// Polls once, which finishes most calls.
    pub(crate) fn try_now(&mut self) -> Poll<Option<Reply>> {
        self.future
            .as_mut()
            .poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
    }
}

/// Keeps a request in its session's table of those that can be cancelled.
pub(crate) struct Running(Arc<Session>, pub(crate) Arc<str>);

impl Running {
    pub(crate) fn new(request: &Request, cancellation: &Cancellation) -> Self {
        let id = Arc::<str>::from(request.id);
        lock(&request.link.session.running).insert(id.clone(), cancellation.clone());
        Self(request.link.session.clone(), id)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&self.0.running).remove(&self.1);
    }
}

pub(crate) enum Outcome {
    Tool(ToolResult),
    Prompt(Value),
    Resource(Value),
}

struct Call {
    work: BoxFuture<'static, Result<Outcome, Fault>>,
    exchange: Arc<Exchange>,
    cancellation: Cancellation,
    /// Of its largest request: it keeps the arguments of the first, and the answers of the latest.
    weight: u32,
}

#[derive(Default)]
pub(crate) struct Parking(Mutex<BTreeMap<String, (Call, AbortHandle)>>);

impl Parking {
    /// Takes a paused call out, and ends the task that would have given up on it.
    fn take(&self, name: &str) -> Option<Call> {
        let (call, expiry) = lock(&self.0).remove(name)?;
        expiry.abort();
        // One that was cancelled just as it paused would never reply.
        Some(call).filter(|call| !call.cancellation.is_cancelled())
    }
}

/// What signed state is tied to: the request's target, its arguments and its user.
struct Subject {
    target: Arc<str>,
    arguments: Arc<str>,
    user: Option<Arc<str>>,
}

impl Subject {
    fn json(&self) -> Value {
        // A client may write the same arguments differently when it tries again.
        let mut arguments: Value =
            serde_json::from_str(&self.arguments).unwrap_or_else(|_| json!({}));
        arguments.sort_all_objects();
        json!(["call", &*self.target, arguments, self.user.as_deref()])
    }
}

impl Server {
    /// Starts or resumes a call. `start` gets the target's name, the arguments and the context.
    pub(crate) fn job<F>(
        self: &Arc<Self>,
        request: &Request,
        target: &str,
        may_block: bool,
        start: impl FnOnce(Arc<str>, Arc<str>, Context) -> F,
    ) -> Result<Step, Fault>
    where
        F: Future<Output = Result<Outcome, Fault>> + Send + 'static,
    {
        let (params, link) = (request.params, request.link);
        let arguments = params.arguments.map_or("", |raw| raw.get()).into();
        let subject = Subject {
            target: target.into(),
            arguments,
            user: link.caller.user.clone(),
        };
        let state = match params.request_state.as_deref() {
            Some(token) => self.seal.open(&subject.json(), token).ok_or_else(|| {
                Fault::params("`requestState` was changed, has expired, or is for another request; call again without it")
            })?,
            None => Value::Null,
        };
        let answers = answers(&state, value(params.input_responses))?;
        if state["call"]
            .as_str()
            .is_some_and(|name| !self.spent.spend(name))
        {
            return Err(Fault::params(
                "`requestState` was used already; call again without it",
            ));
        }
        let mut round = Round {
            link: link.clone(),
            terms: request.terms.clone(),
            closing: self.closing.clone(),
            progress_token: value(params.meta.progress_token.filter(|token| is_id(token))),
            answers,
            unanswered: BTreeMap::new(),
            uses: BTreeMap::new(),
            missing_capability: None,
            wakers: Vec::new(),
        };
        let call = match state["call"]
            .as_str()
            .and_then(|name| self.parking.take(name))
        {
            Some(call) => {
                let mut paused = lock(&call.exchange.0);
                round.uses = std::mem::take(&mut paused.uses);
                std::mem::replace(&mut *paused, round).wake();
                drop(paused);
                Call {
                    weight: call.weight.max(request.weight),
                    ..call
                }
            }
            None if state["replayable"] == false => {
                return Err(Fault::params(
                    "the call is not waiting on this server any more, and running it again is not safe",
                ));
            }
            None => {
                let (exchange, cancellation) = (
                    Arc::new(Exchange(Mutex::new(round))),
                    Cancellation::default(),
                );
                let context = Context::new(link.caller.clone())
                    .with_client(exchange.clone())
                    .with_cancellation(cancellation.clone());
                let work = Box::pin(start(
                    subject.target.clone(),
                    subject.arguments.clone(),
                    context,
                ));
                Call {
                    work,
                    exchange,
                    cancellation,
                    weight: request.weight,
                }
            }
        };
        let (cancellation, running) = (
            call.cancellation.clone(),
            Running::new(request, &call.cancellation),
        );
        let future = Box::pin(
            self.clone()
                .drive(call, subject, running, request.terms.clone()),
        );
        Ok(Step::Run(Job {
            future,
            may_block,
            cancellation,
        }))
    }

    async fn drive(
        self: Arc<Self>,
        mut call: Call,
        subject: Subject,
        running: Running,
        terms: Terms,
    ) -> Option<Reply> {
        let until_question = poll_fn(|task| {
            // A tool's panic is caught further in; this is for a prompt's or a resource's.
            let poll = catch_unwind(AssertUnwindSafe(|| call.work.as_mut().poll(task)));
            let panicked = |_| Poll::Ready(Err(Fault::new(INTERNAL_ERROR, "the handler panicked")));
            if let Poll::Ready(outcome) = poll.unwrap_or_else(panicked) {
                return Poll::Ready(Some(outcome));
            }
            let mut round = lock(&call.exchange.0);
            round.watch(task.waker());
            if round.unanswered.is_empty() {
                Poll::Pending
            } else {
                Poll::Ready(None)
            }
        });
        let (outcome, id) = (
            call.cancellation.unless_cancelled(until_question).await?,
            &*running.1,
        );
        if call.cancellation.is_cancelled() {
            return None;
        }
        let Some(outcome) = outcome else {
            return Some(self.pause(call, &subject, id, &terms));
        };
        let has_failed = outcome.as_ref().map_or(
            true,
            |outcome| matches!(outcome, Outcome::Tool(result) if result.is_error),
        );
        let missing = (has_failed && terms.is_stateless())
            .then(|| lock(&call.exchange.0).missing_capability.take())
            .flatten();
        Some(match (missing, outcome) {
            (Some(name), _) => Fault::new(
                MISSING_CAPABILITY,
                format!("this call needs the client's `{name}` capability"),
            )
            .with_data(json!({"requiredCapabilities": {name: {}}}))
            .reply(Some(id)),
            (_, Err(fault)) => fault.reply(Some(id)),
            (_, Ok(Outcome::Tool(result))) => self.tool_reply(id, &terms, result),
            (_, Ok(Outcome::Prompt(result))) => self.reply(id, &terms, result),
            (_, Ok(Outcome::Resource(result))) => self.cacheable_reply(id, &terms, result),
        })
    }

    fn pause(self: &Arc<Self>, call: Call, subject: &Subject, id: &str, terms: &Terms) -> Reply {
        let (name, round) = (nonce(), lock(&call.exchange.0));
        let each = |describe: fn(&Question) -> Value| -> Map<_, _> {
            round
                .unanswered
                .iter()
                .map(|(key, question)| (key.clone(), describe(question)))
                .collect()
        };
        let requests =
            each(|question| json!({"method": question.method, "params": question.params}));
        let is_replayable = round
            .unanswered
            .values()
            .all(|question| question.replayable);
        let asked = each(|question| fingerprint(question).into());
        let state = json!({"call": name, "asked": asked, "answers": round.answers, "replayable": is_replayable});
        // Nothing has run before an approval, so there is nothing to keep.
        let has_started = round
            .unanswered
            .values()
            .any(|question| question.key != Question::APPROVAL);
        drop(round);
        let mut parked = lock(&self.parking.0);
        if has_started
            && parked.values().map(|(call, _)| call.weight).sum::<u32>() + call.weight
                <= MAX_IN_FLIGHT
        {
            let (server, key, cancellation) = (
                Arc::downgrade(self),
                name.clone(),
                call.cancellation.clone(),
            );
            let expiry = tokio::spawn(async move {
                cancellation
                    .unless_cancelled(tokio::time::sleep(ANSWER_TIME))
                    .await;
                let abandoned = server
                    .upgrade()
                    .and_then(|server| server.parking.take(&key));
                abandoned.inspect(|call| call.cancellation.cancel());
            });
            parked.insert(name, (call, expiry.abort_handle()));
        } else if has_started {
            return Fault::new(
                INTERNAL_ERROR,
                "too many calls are waiting for answers; try again later",
            )
            .reply(Some(id));
        }
        let token = self.seal.close(&subject.json(), state, ANSWER_TIME);
        self.reply(id, terms, json!({"resultType": "input_required", "inputRequests": requests, "requestState": token}))
    }

    fn tool_reply(&self, id: &str, terms: &Terms, mut result: ToolResult) -> Reply {
        for block in &mut result.content {
            let since = match block.kind() {
                "audio" => "2025-03-26",
                "resource_link" => "2025-06-18",
                _ => continue,
            };
            if terms.revision < since {
                *block = Content::text(block.to_text());
            }
        }
        result
            .structured_content
            .take_if(|json| !terms.is_stateless() && !json.get().starts_with('{'));
        // JSON that a tool laid out over several lines would break the framing.
        if result.meta.is_some()
            || result
                .structured_content
                .as_ref()
                .is_some_and(|json| json.get().contains(['\n', '\r']))
        {
            return self.reply(
                id,
                terms,
                serde_json::to_string(&result)
                    .and_then(|json| serde_json::from_str(&json))
                    .unwrap_or_default(),
            );
        }
        let size = result
            .content
            .iter()
            .filter_map(Content::as_text)
            .map(str::len)
            .sum::<usize>();
        self.written_reply(id, terms, size + size / 16, |out| result.write_json(out))
    }
}

/// The answers of earlier rounds, and the new ones, each tied to the question that was asked.
fn answers(state: &Value, responses: Value) -> Result<Map<String, Value>, Fault> {
    let mut answers = state["answers"].as_object().cloned().unwrap_or_default();
    match responses {
        Value::Null => {}
        Value::Object(responses) if state.is_null() && responses.len() > MAX_ADVANCE_ANSWERS => {
            return Err(Fault::params(
                "at most 100 questions can be answered in advance",
            ));
        }
        Value::Object(responses) if responses.values().all(Value::is_object) => {
            for (key, answer) in responses
                .into_iter()
                .filter(|(key, _)| state.is_null() || state["asked"].get(key).is_some())
            {
                answers.insert(
                    key.clone(),
                    json!({"answer": answer.to_string(), "question": state["asked"][key]}),
                );
            }
        }
        _ => {
            return Err(Fault::params(
                "`inputResponses` must map each key to a result object",
            ));
        }
    }
    Ok(answers)
}
