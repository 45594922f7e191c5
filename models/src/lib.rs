//! What stands between a registry and a model: each provider's format, search,
//! and the tool budget.
//!
//! Everything here is plain JSON, so it fits any HTTP client. Depend on
//! `toolbind` with the feature `models`, and find these in `toolbind::models`.

mod conversation;
mod export;
mod providers;
#[cfg(feature = "rig")]
pub mod rig;
mod schema;
mod search;

pub use conversation::{Budget, Offer, Toolbox};
pub use export::{Export, Strictness};
pub use providers::{Format, ToolCall, UnknownFormat};
pub use search::{Bm25, Ranker};
