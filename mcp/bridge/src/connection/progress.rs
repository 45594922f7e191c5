//! Passes progress on as it is read.
//!
//! rmcp handles each notification in a task of its own. Reports could then
//! change their order, or come after the result and be lost.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{JsonRpcMessage, JsonRpcNotification, ServerNotification};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use toolbind_registry::lock;

use super::handler::Inbox;

pub(super) struct WithProgress<T> {
    pub(super) transport: T,
    pub(super) inbox: Arc<Inbox>,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for WithProgress<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let report = match self.transport.receive().await? {
                JsonRpcMessage::Notification(JsonRpcNotification {
                    notification: ServerNotification::ProgressNotification(report),
                    ..
                }) => report.params,
                other => return Some(other),
            };
            let call = lock(&self.inbox.calls).get(&report.progress_token).cloned();
            if let Some(call) = call {
                call.context
                    .progress(report.progress, report.total, report.message.as_deref());
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
