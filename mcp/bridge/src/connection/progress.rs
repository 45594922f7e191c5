//! Passes progress on as it is read. rmcp handles each notification in a task of its own,
//! which can lose the order, or come after the result and so be lost.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{JsonRpcMessage, JsonRpcNotification, ServerNotification};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;

use super::handler::Inbox;
use crate::lock;

pub(super) struct WithProgress<T>(pub(super) T, pub(super) Arc<Inbox>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for WithProgress<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let report = match self.0.receive().await? {
                JsonRpcMessage::Notification(JsonRpcNotification {
                    notification: ServerNotification::ProgressNotification(report),
                    ..
                }) => report.params,
                other => return Some(other),
            };
            let call = lock(&self.1.calls).get(&report.progress_token).cloned();
            if let Some(call) = call {
                call.context
                    .progress(report.progress, report.total, report.message.as_deref());
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}
