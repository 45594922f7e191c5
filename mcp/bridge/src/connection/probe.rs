//! Tells a server that ignores `server/discover` from one that is slow to start.
//!
//! Small hand-written servers answer only the methods that they know, and rmcp
//! would wait ten seconds for each. So a second request follows, the *nudge*,
//! which every server knows. One that answers the nudge and not the first
//! request has skipped the first.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

const NUDGE_ID: &str = "toolbind-nudge";
/// How long the first answer may take before the nudge, and again after the nudge's answer.
const MAX_WAIT: Duration = Duration::from_millis(250);

/// What to do about the silence.
pub(super) enum Remedy {
    /// Send this to the server.
    Send(Value),
    /// Act as if the server had sent this.
    Receive(Value),
}

#[derive(Default)]
pub(super) struct Probe {
    /// The ID of the `server/discover` request, until rmcp moves on to another.
    id: Option<RequestId>,
    next: Option<(Instant, Remedy)>,
}

impl Probe {
    pub(super) fn note_sent(&mut self, message: &TxJsonRpcMessage<RoleClient>) {
        let JsonRpcMessage::Request(sent) = message else {
            return;
        };
        *self = Self::default();
        if let ClientRequest::DiscoverRequest(_) = sent.request {
            let mut nudge = json!(message);
            nudge["id"] = NUDGE_ID.into();
            nudge["method"] = "tools/list".into();
            self.id = Some(sent.id.clone());
            self.next = Some((Instant::now() + MAX_WAIT, Remedy::Send(nudge)));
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
        if is_nudge && let Some(id) = self.id.take() {
            let error = json!({"code": -32601, "message": "it ignores `server/discover`"});
            let refusal = json!({"jsonrpc": "2.0", "id": id, "error": error});
            self.next = Some((Instant::now() + MAX_WAIT, Remedy::Receive(refusal)));
        }
        is_nudge
    }

    /// Waits until a remedy is due. Dropping the future loses nothing.
    pub(super) async fn next_remedy(&mut self) -> Remedy {
        if let Some((due, _)) = self.next {
            sleep_until(due).await;
        }
        match self.next.take() {
            Some((_, remedy)) => remedy,
            None => std::future::pending().await,
        }
    }
}
