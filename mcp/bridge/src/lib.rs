//! Makes the tools of third-party MCP servers ordinary toolbind tools.
//!
//! [`Config`] reads the files that people have, and [`Bridge`] starts each server when it is first
//! needed. rmcp is the client; none of its types shows here. Depend on `toolbind` with the feature
//! `bridge`, whose `Host` puts these parts together.

mod approvals;
mod attempt;
mod bridge;
mod config;
mod connection;
mod definitions;
mod files;
mod lockfile;
mod oauth;
mod secrets;
mod upstream;

pub use approvals::Approvals;
pub use bridge::{Bridge, ServerReport};
pub use config::{Config, ConfigFile, Expansion, Origin, ServerConfig, Transport};
pub use connection::http_client;
pub use files::Folders;
#[doc(hidden)]
pub use files::update_file;
pub use upstream::{Adapter, Status};

/// Names the configs that the gateways above this process serve, so that a loop can be seen.
#[doc(hidden)]
pub const GATEWAY_CHAIN: &str = "TOOLBIND_GATEWAYS";

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The SHA-256 of a text, in hex.
fn digest(text: impl AsRef<[u8]>) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
