//! Serves a registry and its skills over MCP, on stdio or HTTP.
//!
//! One endpoint speaks the revisions that start with an `initialize` handshake
//! (2024-11-05 to 2025-11-25), and the stateless 2026-07-28. Depend on
//! `toolbind` with the feature `server` or `http`.
//!
//! A transport hands each message to `methods`, and gets back a reply or a
//! job that will give one. `questions` lets a job pause for the user's answer.

mod asker;
mod completion;
mod core;
mod job;
mod limits;
mod listing;
mod methods;
mod profile;
mod prompt;
mod questions;
mod replies;
mod resource;
mod routes;
mod server;
mod session;
mod signer;
mod transports;
mod updates;
mod warn;

pub use asker::Asker;
pub use completion::Typing;
pub use limits::MAX_MESSAGE_BYTES;
pub use prompt::Prompt;
pub use resource::Resource;
pub use server::{Server, WeakKeyError};
pub use signer::random_id;
#[cfg(feature = "http")]
pub use transports::http::{Http, HttpService, Refusal, has_bearer};
pub use updates::ResourceUpdates;
