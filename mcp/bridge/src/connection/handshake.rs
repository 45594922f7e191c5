//! Starts rmcp's client on any transport.

use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::Transport;

use super::handler::{Handler, Inbox};
use super::progress::WithProgress;

pub(super) type Service = RunningService<RoleClient, Handler>;

/// Tries `server/discover`, and falls back to `initialize`.
pub(super) fn probing() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    }
}

/// Tries only `server/discover`.
pub(super) fn stateless() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    }
}

pub(super) async fn shake_hands(
    transport: impl Transport<RoleClient> + 'static,
    inbox: &Arc<Inbox>,
    lifecycle: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    let transport = WithProgress {
        transport,
        inbox: inbox.clone(),
    };
    serve_client_with_lifecycle(Handler(inbox.clone()), transport, lifecycle).await
}
