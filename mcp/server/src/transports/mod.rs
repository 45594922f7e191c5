//! The ways by which messages reach the server.

#[cfg(feature = "http")]
pub(crate) mod http;
mod runtime;
mod stdio;
