//! Starts or resumes a call, and drives it until it ends or pauses.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;

use serde_json::json;
use toolbind_registry::json::Object;
use toolbind_registry::{Cancellation, Context, Question, Signal};
use toolbind_wire::{ErrorCode, Reply, RpcError};

use super::client::{CallClient, Surroundings};
use super::paused::{PausableCall, PausedCalls};
use super::round::Round;
use super::spent::SpentStates;
use super::state::{ANSWER_TIME, RequestState, Subject, collect_answers, fingerprint};
use crate::job::Job;
use crate::profile::{ClientProfile, capability_for};
use crate::replies::{Output, Replies};
use crate::session::{Request, Running};
use crate::signer::{Signer, random_id};

/// The calls of tools, prompts and resources on one server.
pub(crate) struct Calls {
    pub(crate) signer: Signer,
    replies: Replies,
    closing: Signal,
    paused: Arc<PausedCalls>,
    spent: SpentStates,
    surroundings: Arc<Surroundings>,
}

enum EndOfRound {
    Finished(Result<Output, RpcError>),
    HasQuestions,
}

impl Calls {
    pub(crate) fn new(
        signer: Signer,
        spent_folder: Option<PathBuf>,
        replies: Replies,
        closing: Signal,
        surroundings: Surroundings,
    ) -> Self {
        Self {
            signer,
            replies,
            closing,
            paused: Arc::default(),
            spent: SpentStates::new(spent_folder),
            surroundings: surroundings.into(),
        }
    }

    /// Makes the job for a request. If that resumes a call that is kept here,
    /// the call goes on. Otherwise `start` gives the work.
    pub(crate) fn start_or_resume<F>(
        self: &Arc<Self>,
        request: &Request,
        target: &str,
        start: impl FnOnce(Subject, Context) -> F,
    ) -> Result<Job, RpcError>
    where
        F: Future<Output = Result<Output, RpcError>> + Send + 'static,
    {
        let subject = Subject {
            target: target.into(),
            arguments: request.params.arguments.map_or("", |raw| raw.get()).into(),
            user: request.peer.caller.user.clone(),
        };
        let state = self.verified_state(request, &subject)?;
        let answers = collect_answers(state.as_ref(), request.params.input_responses)?;
        let paused = match &state {
            Some(state) => self.redeem(state)?,
            None => None,
        };
        let round = Round::new(request, answers, &self.closing);

        let call = if let Some(mut call) = paused {
            call.client.round().advance(round);
            call.bulk = call.bulk.max(request.bulk);
            call
        } else {
            let client = Arc::new(CallClient::new(round, self.surroundings.clone()));
            let cancellation = Cancellation::default();
            let context = Context::new(request.peer.caller.clone())
                .with_client(client.clone())
                .with_cancellation(cancellation.clone());
            PausableCall {
                work: Box::pin(start(subject.clone(), context)),
                client,
                cancellation,
                bulk: request.bulk,
            }
        };
        let running = Running::new(request, &call.cancellation);
        Ok(Job {
            cancellation: call.cancellation.clone(),
            future: Box::pin(
                self.clone()
                    .drive(call, subject, running, request.profile.clone()),
            ),
            may_block: false,
        })
    }

    fn verified_state(
        &self,
        request: &Request,
        subject: &Subject,
    ) -> Result<Option<RequestState>, RpcError> {
        let Some(token) = &request.params.request_state else {
            return Ok(None);
        };
        match self
            .signer
            .verify(&subject.to_json(), token)
            .map(serde_json::from_value)
        {
            Some(Ok(state)) => Ok(Some(state)),
            _ => Err(RpcError::invalid_params(
                "`requestState` was changed, has expired, or is for another request; \
                 call again without it",
            )),
        }
    }

    /// Uses a state up. Gives its call, or `None` if that is to run again from its start.
    fn redeem(&self, state: &RequestState) -> Result<Option<PausableCall>, RpcError> {
        let not_here = || {
            RpcError::invalid_params(
                "the call is not waiting on this server any more, and running it again is not safe",
            )
        };
        // The state stays good for the replica that holds its call.
        if !state.replayable && !self.paused.has(&state.call) {
            return Err(not_here());
        }
        self.spent.spend(&state.ledger, &state.call)?;
        match self.paused.take(&state.call) {
            None if !state.replayable => Err(not_here()),
            call => Ok(call),
        }
    }

    /// Runs one round. Gives no reply if the call is cancelled.
    async fn drive(
        self: Arc<Self>,
        mut call: PausableCall,
        subject: Subject,
        running: Running,
        profile: ClientProfile,
    ) -> Option<Reply> {
        let round = poll_fn(|task| {
            // A tool's panic is caught further in. This is for a prompt's or a resource's.
            match catch_unwind(AssertUnwindSafe(|| call.work.as_mut().poll(task))) {
                Ok(Poll::Ready(outcome)) => Poll::Ready(EndOfRound::Finished(outcome)),
                Ok(Poll::Pending) => poll_questions(&call.client, task),
                Err(_) => Poll::Ready(EndOfRound::Finished(Err(RpcError::internal(
                    "the handler panicked",
                )))),
            }
        });
        let end = call.cancellation.unless_cancelled(round).await?;
        if call.cancellation.is_cancelled() {
            return None;
        }
        let outcome = match end {
            EndOfRound::Finished(outcome) => blame_missing_capability(outcome, &call.client),
            EndOfRound::HasQuestions => self.pause(call, &subject),
        };
        Some(match outcome {
            Ok(output) => self.replies.write(running.id(), &profile, output),
            Err(error) => error.reply(Some(running.id())),
        })
    }

    /// Keeps the call, and gives the result that asks its questions.
    fn pause(&self, call: PausableCall, subject: &Subject) -> Result<Output, RpcError> {
        let round = call.client.round();
        let mut requests = BTreeMap::new();
        let mut state = RequestState {
            call: random_id(),
            ledger: self.spent.ledger(),
            asked: BTreeMap::new(),
            answers: round.answers.clone(),
            replayable: round
                .unanswered
                .values()
                .all(|question| question.replayable),
        };
        for (key, question) in &round.unanswered {
            let mut request = Object::default().with("method", &question.method);
            request.set_json("params", &question.params_json());
            requests.insert(key.clone(), request);
            state.asked.insert(key.clone(), fingerprint(question));
        }
        // Nothing has run before an approval, so there is nothing to keep.
        let has_started = round
            .unanswered
            .values()
            .any(|question| question.key != Question::APPROVAL);
        drop(round);

        if has_started {
            self.paused.keep(&state.call, call)?;
        }
        let token = self
            .signer
            .sign(&subject.to_json(), &json!(state), ANSWER_TIME);
        let result = Object::default().with("resultType", "input_required");
        Ok(Output::Written(
            result
                .with("inputRequests", requests)
                .with("requestState", token),
        ))
    }
}

/// A question may also come from another task, which then wakes this one.
fn poll_questions(client: &CallClient, task: &std::task::Context) -> Poll<EndOfRound> {
    let mut round = client.round();
    round.wake_later(task.waker());
    if round.unanswered.is_empty() {
        Poll::Pending
    } else {
        Poll::Ready(EndOfRound::HasQuestions)
    }
}

/// The stateless revision has an error of its own for a call that failed
/// because the client could not be asked.
fn blame_missing_capability(
    outcome: Result<Output, RpcError>,
    client: &CallClient,
) -> Result<Output, RpcError> {
    let has_failed = match &outcome {
        Ok(Output::Tool(result)) => result.is_error,
        Ok(_) => false,
        Err(_) => true,
    };
    if !has_failed {
        return outcome;
    }
    let round = client.round();
    match &round.missing_capability {
        Some(need) if round.profile.is_stateless() => {
            let name = capability_for(need);
            let parts = if need == Question::URL_ELICITATION {
                json!({"url": {}})
            } else {
                json!({})
            };
            let message = format!("this call needs the client's `{name}` capability");
            let data = json!({"requiredCapabilities": {name: parts}});
            Err(RpcError::new(ErrorCode::MissingCapability, message).with_data(data))
        }
        _ => outcome,
    }
}
