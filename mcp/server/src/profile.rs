//! What a client has said about itself: its revision, capabilities and log level.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolbind_registry::LogLevel;

use crate::wire::{ErrorCode, Meta, RpcError};

/// A revision of MCP. They are dates, so they compare as text.
pub(crate) type Revision = &'static str;

pub(crate) const STATELESS: Revision = "2026-07-28";
pub(crate) const LAST_HANDSHAKE: Revision = "2025-11-25";
pub(crate) const REVISIONS: [Revision; 5] = [
    STATELESS,
    LAST_HANDSHAKE,
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];

pub(crate) fn parse_revision(version: &str) -> Result<Revision, RpcError> {
    REVISIONS
        .into_iter()
        .find(|known| *known == version)
        .ok_or_else(|| {
            RpcError::new(
                ErrorCode::UnsupportedVersion,
                "unsupported protocol version",
            )
            .with_data(json!({"supported": REVISIONS, "requested": version}))
        })
}

pub(crate) fn parse_log_level(level: &RawValue) -> Result<LogLevel, RpcError> {
    serde_json::from_str(level.get())
        .map_err(|error| RpcError::invalid_params(format!("bad log level: {error}")))
}

/// The capability that a request to the client needs.
pub(crate) fn capability_for(method: &str) -> &str {
    method.split('/').next().unwrap_or(method)
}

/// It comes from the handshake, or from a stateless request's own `_meta`.
#[derive(Clone)]
pub(crate) struct ClientProfile {
    pub(crate) revision: Revision,
    /// Left as text, since few calls look at them.
    capabilities: Option<Arc<str>>,
    /// The least level that the client wants to hear, if it wants any.
    pub(crate) log_level: Option<LogLevel>,
}

impl ClientProfile {
    pub(crate) fn new(revision: Revision, capabilities: Option<&RawValue>) -> Self {
        // Most stateless requests declare none, and then need no allocation.
        let capabilities = capabilities.map(RawValue::get).filter(|text| *text != "{}");
        Self {
            revision,
            capabilities: capabilities.map(Arc::from),
            log_level: Some(LogLevel::Info),
        }
    }

    pub(crate) fn from_meta(meta: &Meta) -> Result<Self, RpcError> {
        let missing = |key| {
            RpcError::invalid_params(format!("`_meta` lacks `io.modelcontextprotocol/{key}`"))
        };
        let Some(version) = &meta.version else {
            return Err(missing("protocolVersion"));
        };
        let revision = parse_revision(version)?;
        if !meta
            .capabilities
            .is_some_and(|raw| raw.get().starts_with('{'))
        {
            return Err(missing("clientCapabilities"));
        }
        let mut profile = Self::new(revision, meta.capabilities);
        profile.log_level = meta.log_level.map(parse_log_level).transpose()?;
        Ok(profile)
    }

    pub(crate) fn is_stateless(&self) -> bool {
        self.revision == STATELESS
    }

    /// Whether the client takes requests of this method.
    pub(crate) fn supports(&self, method: &str) -> bool {
        let Some(Ok(capabilities)) = self.capabilities.as_deref().map(str::parse::<Value>) else {
            return false;
        };
        let declared = &capabilities[capability_for(method)];
        // We ask with forms, and a client may say that it takes only URLs.
        let takes_only_urls = declared.get("url").is_some() && declared.get("form").is_none();
        declared.is_object() && !takes_only_urls
    }
}
