//! The `requestState` of a paused call, which the client holds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbind_registry::Question;
use toolbind_wire::RpcError;

use crate::signer::digest;

/// How long a user has to answer.
pub(super) const ANSWER_TIME: Duration = Duration::from_secs(600);
const MAX_ADVANCE_ANSWERS: usize = 100;

/// What a state is tied to: the request's target, its arguments and its user.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) target: Arc<str>,
    /// As JSON text.
    pub(crate) arguments: Arc<str>,
    pub(super) user: Option<Arc<str>>,
}

impl Subject {
    pub(super) fn to_json(&self) -> Value {
        // A client may write the same arguments differently when it calls again.
        let mut arguments = self.arguments.parse().unwrap_or_else(|_| json!({}));
        arguments.sort_all_objects();
        json!(["call", &*self.target, arguments, self.user.as_deref()])
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct RequestState {
    /// The name under which the paused call is kept.
    pub(super) call: String,
    /// The name of the ledger that records its use.
    pub(super) ledger: String,
    /// The fingerprint of each open question, by key.
    pub(super) asked: BTreeMap<String, String>,
    /// The answers of earlier rounds.
    pub(super) answers: Answers,
    /// Whether the call may be run again from its start.
    pub(super) replayable: bool,
}

/// By the question's key.
pub(super) type Answers = BTreeMap<String, Answer>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answer {
    /// As JSON text. Parsed, it would take many times its size.
    pub(super) answer: String,
    /// The fingerprint of the question, or `None` if it was answered in advance.
    pub(super) question: Option<String>,
}

/// Ties an answer to the words that the user saw.
pub(super) fn fingerprint(question: &Question) -> String {
    digest(question.params.to_string().as_bytes())
}

/// The answers of earlier rounds, and those in a request's `inputResponses`.
pub(super) fn collect_answers(
    state: Option<&RequestState>,
    responses: Option<&RawValue>,
) -> Result<Answers, RpcError> {
    let mut answers = state.map(|state| state.answers.clone()).unwrap_or_default();
    let Some(responses) = responses else {
        return Ok(answers);
    };
    let responses = serde_json::from_str::<BTreeMap<String, &RawValue>>(responses.get()).ok();
    let Some(responses) = responses.filter(|all| all.values().all(|it| it.get().starts_with('{')))
    else {
        return Err(RpcError::invalid_params(
            "`inputResponses` must map each key to a result object",
        ));
    };
    if state.is_none() && responses.len() > MAX_ADVANCE_ANSWERS {
        return Err(RpcError::invalid_params(
            "at most 100 questions can be answered in advance",
        ));
    }
    for (key, response) in responses {
        let question = state.and_then(|state| state.asked.get(&key).cloned());
        // Once the call has paused, only what it asked can be answered.
        if state.is_none() || question.is_some() {
            let answer = response.to_string();
            answers.insert(key, Answer { answer, question });
        }
    }
    Ok(answers)
}
