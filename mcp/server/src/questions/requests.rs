//! What is sent to a client that began with a handshake, or along with a call's reply.

use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::time::timeout;
use toolbind_registry::json::Object;
use toolbind_registry::{LogLevel, LogWish, Question, RelayError, Signal, ToolError, lock};
use toolbind_wire::write;

use super::state::ANSWER_TIME;
use crate::session::Peer;
use crate::signer::random_id;

/// Puts the question to the client as a request, and waits for its response.
pub(super) async fn ask(
    peer: &Peer,
    question: &Question,
    closing: &Signal,
) -> Result<Box<RawValue>, RelayError> {
    let failed = |why: &str| Err(ToolError::from(why).into());
    let (sender, mut receiver) = oneshot::channel();
    let open = OpenQuestion {
        peer,
        id: random_id(),
    };
    lock(&peer.session.questions).insert(open.id.clone(), sender);
    let mut params = Object::parse(&question.params_json()).unwrap_or_default();
    // Only the stateless revision does without one.
    if question.needs() == Question::URL_ELICITATION && params.get("elicitationId").is_none() {
        params.set("elicitationId", &open.id);
    }
    let id = format!("\"{}\"", open.id);
    let method = question.method.escape_default().to_string();
    let request = write::request(id, &method, &params);
    if !peer
        .outlet
        .as_ref()
        .is_some_and(|outlet| outlet.send_always(request))
    {
        return failed("the question could not be sent to the client");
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
        failed("the client left before it answered the question")
    } else if closing.is_raised() {
        failed("the server stopped before the question was answered")
    } else {
        failed("the client did not answer the question in time")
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
            let params = Object::default().with("requestId", &self.id);
            outlet.send_always(write::notification("notifications/cancelled", &params));
        }
    }
}

/// Whether a client wants an outside server's log message. One that has named no
/// level gets all that the server sends, as it would directly.
pub(crate) fn wants_log(wish: LogWish, params: &Object) -> bool {
    match wish {
        LogWish::Nothing => false,
        LogWish::Unsaid => true,
        LogWish::AtLeast(least) => params.read("level").unwrap_or(LogLevel::Info) >= least,
    }
}
