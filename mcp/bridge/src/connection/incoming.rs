//! Takes each message of a server to whom it concerns. Nothing is queued, so a
//! flood takes no memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use toolbind_registry::json::Object;
use toolbind_registry::lock;
use toolbind_registry::outside::Audience;
use toolbind_wire::{FromServer, NOT_OUR_ID, meta, read_id};

use super::link::Link;
use crate::transports::Failure;

/// How long a proper reply may follow text that only seemed to be it, such as a log.
const REPLY_GRACE: Duration = Duration::from_millis(200);
/// Progress and logs beyond this are dropped.
const MAX_NOTIFICATIONS_A_SECOND: u32 = 5000;

impl Link {
    /// `tie` is the request on whose own HTTP response the message came.
    pub(super) fn receive(self: &Arc<Self>, message: FromServer, tie: Option<u64>) {
        let mut inbox = lock(&self.inbox);
        inbox.messages += 1;
        match message {
            FromServer::Reply { id, outcome } => {
                match (id.filter(|id| *id != NOT_OUR_ID).or(tie), outcome) {
                    (Some(id), Ok(result)) => inbox.finish(id, Ok(result)),
                    (Some(id), Err(error)) => {
                        if let Some(call) = inbox.call(id) {
                            lock(&self.url_questions).note_error(&error, &call.context);
                        }
                        inbox.finish(id, Err(Failure::Refused(error)));
                    }
                    (None, Err(error)) if id.is_none() => inbox.add_stray(error),
                    (None, _) => {}
                }
                let strays = inbox.take_strays();
                drop(inbox);
                for (id, failure) in strays {
                    self.fail_soon(id, failure);
                }
            }
            FromServer::Request { id, method, params } => {
                let calls = inbox.calls_for_question(tie);
                drop(inbox);
                self.answer(id, &method, &params, calls);
            }
            FromServer::Notification { method, params } => {
                drop(inbox);
                self.hear(&method, params, tie);
            }
            FromServer::Noise { id, words } => {
                drop(inbox);
                self.explainer.log_line(&words);
                if let Some(id) = id {
                    self.fail_soon(id, Failure::Unreadable(words));
                }
            }
        }
    }

    /// Ends a request whose HTTP exchange has failed.
    pub(super) fn fail(&self, id: u64, failure: Failure) {
        // The next call connects again. The others in flight get their own answers.
        let is_lasting = matches!(failure, Failure::Unreachable(_) | Failure::Unauthorized(_));
        if is_lasting {
            self.closed.raise();
        }
        let mut inbox = lock(&self.inbox);
        if failure.status().is_none_or(|status| status >= 500) {
            inbox.doubt(id);
        }
        inbox.finish(id, Err(failure));
    }

    fn fail_soon(self: &Arc<Self>, id: u64, failure: Failure) {
        if lock(&self.inbox).doom(id) {
            let link = self.clone();
            self.runtime.spawn(async move {
                sleep(REPLY_GRACE).await;
                link.fail(id, failure);
            });
        }
    }

    fn hear(&self, method: &str, mut params: Object, tie: Option<u64>) {
        let subscription = params
            .object("_meta")
            .get(meta::SUBSCRIPTION)
            .and_then(read_id);
        match method {
            "notifications/progress" => {
                let id = params.get(meta::PROGRESS_TOKEN).and_then(read_id);
                let call = id.and_then(|id| lock(&self.inbox).call(id));
                if let Some(call) = call {
                    call.note_progress();
                    if let Some(client) = call.context.client()
                        && self.has_room()
                    {
                        client.relay_notification(method, params);
                    }
                }
            }
            "notifications/message" | "notifications/elicitation/complete" if self.has_room() => {
                meta::strip_hop(&mut params);
                self.pass_on(method, params, tie);
            }
            "notifications/cancelled" => {
                if let Some(id) = params.get("requestId") {
                    self.withdraw(id);
                }
            }
            "notifications/tools/list_changed" | "notifications/prompts/list_changed" => {
                self.lists_changed.notify_one();
            }
            "notifications/resources/list_changed" => self.note_change_of_resources(),
            "notifications/resources/updated" => {
                self.note_update(
                    &params.text("uri").unwrap_or_default(),
                    subscription.or(tie),
                );
            }
            "notifications/subscriptions/acknowledged" => self.note_agreement(subscription.or(tie)),
            _ => {}
        }
    }

    fn has_room(&self) -> bool {
        let (second, count) = &mut *lock(&self.passed_on);
        if second.elapsed() > Duration::from_secs(1) {
            *second = Instant::now();
            *count = 0;
        }
        *count = count.saturating_add(1);
        *count <= MAX_NOTIFICATIONS_A_SECOND
    }

    /// What belongs to no call goes to the one client, or else only to the server's log.
    fn pass_on(&self, method: &str, params: Object, tie: Option<u64>) {
        let call = lock(&self.inbox).call_for_log(tie);
        let of_call = call.and_then(|call| call.context.client().cloned());
        let visitor = match method {
            "notifications/message" => None,
            _ => lock(&self.url_questions).take(&params),
        };
        let client = visitor
            .or(of_call)
            .or_else(|| match self.surroundings.audience() {
                Audience::One(client) => Some(client),
                Audience::Program | Audience::Many => None,
            });
        match client {
            Some(client) => client.relay_notification(method, self.explainer.redacted(params)),
            None => self.explainer.log_line(&params.to_string()),
        }
    }
}
