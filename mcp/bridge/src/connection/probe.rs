//! Tells a server that ignores `server/discover` from one that is slow to start.
//!
//! Small hand-written servers answer only the methods that they know, and rmcp would wait ten
//! seconds for each. So a second request follows, which every server knows. One that answers that
//! and not the first has skipped the first.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

const NUDGE_ID: &str = "toolbind-nudge";
/// How long the first answer may take before the nudge, and again after the nudge's answer.
const PATIENCE: Duration = Duration::from_millis(250);

/// What to do about the silence.
pub(super) enum Step {
    /// Send this to the server.
    Send(Value),
    /// Act as if the server had sent this.
    Receive(Value),
}

#[derive(Default)]
pub(super) struct Probe {
    /// The ID of the `server/discover` request, until rmcp moves on to another.
    id: Option<RequestId>,
    next: Option<(Instant, Step)>,
}

impl Probe {
    pub(super) fn note_sent(&mut self, message: &TxJsonRpcMessage<RoleClient>) {
        let JsonRpcMessage::Request(sent) = message else {
            return;
        };
        *self = Self::default();
        if let ClientRequest::DiscoverRequest(_) = sent.request {
            let mut nudge = json!(message);
            (nudge["id"], nudge["method"]) = (NUDGE_ID.into(), "tools/list".into());
            self.id = Some(sent.id.clone());
            self.next = Some((Instant::now() + PATIENCE, Step::Send(nudge)));
        }
    }

    /// Whether the message answers the nudge, which rmcp knows nothing of.
    pub(super) fn takes(&mut self, message: &RxJsonRpcMessage<RoleClient>) -> bool {
        let id = match message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let is_nudge = matches!(id, Some(RequestId::String(id)) if &**id == NUDGE_ID);
        if let Some(id) = self.id.take_if(|_| is_nudge) {
            let error = json!({"code": -32601, "message": "it ignores `server/discover`"});
            let refusal = json!({"jsonrpc": "2.0", "id": id, "error": error});
            self.next = Some((Instant::now() + PATIENCE, Step::Receive(refusal)));
        }
        is_nudge
    }

    /// Waits until a step is due. Dropping the future loses nothing.
    pub(super) async fn next_step(&mut self) -> Step {
        if let Some((due, _)) = self.next {
            sleep_until(due).await;
        }
        match self.next.take() {
            Some((_, step)) => step,
            None => std::future::pending().await,
        }
    }
}
