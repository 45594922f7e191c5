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

/// A call in flight.
pub(super) struct Active {
    pub(super) context: Context,
    /// How many of the server's questions it has taken to its client.
    pub(super) carried: AtomicUsize,
    pub(super) ended: Cancellation,
}

#[derive(Default)]
pub(super) struct Inbox {
    pub(super) calls: Mutex<HashMap<ProgressToken, Arc<Active>>>,
    /// Open questions. While there is one, the calls' time limits wait.
    pub(super) asking: AtomicUsize,
    /// Raised by an answer, which gives the calls their full time again.
    pub(super) answered: Notify,
    pub(super) changed: Notify,
    pub(super) closed: Cancellation,
}

impl Inbox {
    /// A question of the handshake generation does not say which call it is for. So it is passed on
    /// only when it cannot reach the wrong user, and stays open until every such call has ended.
    async fn ask(&self, params: Value) -> Result<Value, String> {
        const METHOD: &str = "elicitation/create";
        let mut calls: Vec<_> = lock(&self.calls).values().cloned().collect();
        if calls.iter().any(|call| call.context.caller() != calls[0].context.caller()) {
            return Err("the question belongs to no single user's call".into());
        }
        calls.sort_by_cached_key(|it| (!it.context.supports(METHOD), it.carried.load(SeqCst)));
        let question =
            Question { replayable: false, ..Question::new("server_question", METHOD, params) };
        let mut answer = None;
        self.asking.fetch_add(1, SeqCst);
        for call in calls.iter().filter(|call| !call.ended.is_cancelled()) {
            call.carried.fetch_add(1, SeqCst);
            tokio::select! {
                // A stateless client's answer is what lets the call that carried it end.
                biased;
                given = call.context.request(question.clone()) => answer = Some(given),
                () = call.ended.cancelled() => continue,
            }
            break;
        }
        self.answered.notify_waiters();
        self.asking.fetch_sub(1, SeqCst);
        answer.ok_or("no call is waiting for the answer")?.map_err(|error| error.0)
    }
}

pub(super) struct Handler(pub(super) Arc<Inbox>);

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let mut request = json!(request);
        let result = match request["method"].as_str() {
            Some("ping") => json!({}),
            Some("elicitation/create") => self
                .0
                .ask(request["params"].take())
                .await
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
