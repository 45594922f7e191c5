//! The revisions of MCP.

use serde_json::json;

use crate::error::{ErrorCode, RpcError};

/// They are dates, so they compare as text.
pub type Revision = &'static str;

pub const STATELESS: Revision = "2026-07-28";
pub const LAST_HANDSHAKE: Revision = "2025-11-25";
pub const REVISIONS: [Revision; 5] = [
    STATELESS,
    LAST_HANDSHAKE,
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];

pub fn parse_revision(version: &str) -> Result<Revision, RpcError> {
    let known = REVISIONS.into_iter().find(|known| *known == version);
    known.ok_or_else(|| {
        RpcError::new(
            ErrorCode::UnsupportedVersion,
            "unsupported protocol version",
        )
        .with_data(json!({"supported": REVISIONS, "requested": version}))
    })
}
