//! Serves a registry and its skills over MCP: one protocol core, without I/O, under stdio and HTTP.
//!
//! It speaks both generations on one endpoint: the `initialize` handshake (2024-11-05 to 2025-11-25)
//! and stateless 2026-07-28. Depend on `toolbind` with the feature `server` or `http`.

mod exchange;
mod frames;
#[cfg(feature = "http")]
mod http;
mod job;
mod listing;
mod message;
mod offers;
mod pages;
mod protocol;
mod replies;
mod seal;
mod server;
mod session;
mod skills;
mod stdio;
mod streams;
mod targets;

#[cfg(feature = "http")]
pub use http::{Http, HttpService, Refusal, has_bearer};
pub use offers::{Prompt, Resource};
pub use server::Server;

/// The largest message, as a line or as an HTTP body.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// How many calls may be in flight. A call counts once more for each 256 KiB of its message.
const MAX_IN_FLIGHT: u32 = 1024;

fn weight(message_bytes: usize) -> u32 {
    1 + (message_bytes.min(MAX_MESSAGE_BYTES) >> 18) as u32
}

/// How long calls in flight may take to finish after SIGTERM.
const DRAIN_LIMIT: std::time::Duration = std::time::Duration::from_secs(30);

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Resolves on SIGTERM, or on Ctrl-C where there is no such signal. It must be made inside a runtime.
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = signal.recv().await })
}
