//! What a server sends of its own accord, routed to the call that it belongs to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rmcp::model::{ClientResult, CustomResult, ProgressToken, ServerNotification, ServerRequest};
use rmcp::service::{NotificationContext, RequestContext, Service, ServiceRole};
use rmcp::{ErrorData, RoleClient};
use serde_json::{Value, json};
use tokio::sync::Notify;
use toolbind_registry::{Cancellation, Context, Question};

use crate::lock;

const ASK: &str = "elicitation/create";
/// How many open questions one call may carry.
const MAX_CARRIED: usize = 32;

/// A call in flight.
pub(super) struct Active {
    pub(super) context: Context,
    /// Open questions that may be its own. While there is one, its time limit waits.
    pub(super) asking: AtomicUsize,
    /// Those of them that it has taken to its client.
    pub(super) carrying: AtomicUsize,
    /// Raised when a question ends, which gives the call its full time again.
    pub(super) answered: Notify,
    pub(super) ended: Cancellation,
}

#[derive(Default)]
pub(super) struct Inbox {
    pub(super) calls: Mutex<HashMap<ProgressToken, Arc<Active>>>,
    pub(super) changed: Notify,
    pub(super) closed: Cancellation,
}

/// Counts one for as long as it lives, and may say when it ends.
struct Counted<'a>(&'a AtomicUsize, Option<&'a Notify>);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicUsize, end: Option<&'a Notify>) -> Self {
        count.fetch_add(1, SeqCst);
        Self(count, end)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.1.inspect(|end| end.notify_one());
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Inbox {
    /// A question of the handshake generation does not say which call it is for. So it is passed on
    /// only when it cannot reach the wrong user, and stays open until every such call has ended.
    async fn ask(&self, params: Value) -> Result<Value, String> {
        let mut calls: Vec<_> = lock(&self.calls).values().cloned().collect();
        if calls
            .iter()
            .any(|call| call.context.caller() != calls[0].context.caller())
        {
            return Err("the question belongs to no single user's call".into());
        }
        calls.sort_by_cached_key(|it| (!it.context.supports(ASK), it.carrying.load(SeqCst)));
        // A question that no one can be asked takes no time, and must win none.
        let can_ask = calls.first().is_some_and(|best| best.context.supports(ASK));
        let waiting = calls.iter().filter(|_| can_ask);
        let _asking: Vec<_> = waiting
            .map(|it| Counted::new(&it.asking, Some(&it.answered)))
            .collect();
        let question = Question {
            replayable: false,
            ..Question::new("server_question", ASK, params)
        };
        for call in calls.iter().filter(|call| !call.ended.is_cancelled()) {
            let _carrying = Counted::new(&call.carrying, None);
            if call.carrying.load(SeqCst) > MAX_CARRIED {
                return Err("too many questions are open".into());
            }
            tokio::select! {
                // A stateless client's answer is what lets the call that carried it end.
                biased;
                answer = call.context.request(question.clone()) => return answer.map_err(|it| it.0),
                () = call.ended.cancelled() => {}
            }
        }
        Err("no call is waiting for the answer".into())
    }
}

pub(super) struct Handler(pub(super) Arc<Inbox>);

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let mut request = json!(request);
        let result = match request["method"].as_str() {
            Some("ping") => json!({}),
            Some(ASK) => context
                .ct
                .run_until_cancelled(self.0.ask(request["params"].take()))
                .await
                .unwrap_or(Err("the question was withdrawn".into()))
                .map_err(|why| ErrorData::internal_error(why, None))?,
            _ => {
                return Err(ErrorData::new(
                    rmcp::model::ErrorCode::METHOD_NOT_FOUND,
                    "this client does not have that method",
                    None,
                ));
            }
        };
        Ok(ClientResult::CustomResult(CustomResult(result)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if let ServerNotification::ToolListChangedNotification(_) = notification {
            self.0.changed.notify_one();
        }
        Ok(())
    }

    fn get_info(&self) -> <RoleClient as ServiceRole>::Info {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"elicitation": {"form": {}}},
            "clientInfo": {"name": "toolbind", "version": env!("CARGO_PKG_VERSION")},
        });
        serde_json::from_value(info).expect("this is how MCP writes a client's details")
    }
}
