//! What stands between a registry and a model: each provider's format, search, and the tool budget.
//!
//! Everything here is plain JSON, so it fits any HTTP client. Depend on `toolbind` with the
//! feature `models`, which re-exports this crate as `toolbind::models`.

mod broker;
mod budget;
mod convert;
mod dialect;
mod export;
mod format;
#[cfg(feature = "rig")]
pub mod rig;
mod search;
mod shapes;
mod terms;
mod toolbox;

pub use budget::Budget;
pub use export::Export;
pub use format::{Format, ToolCall};
pub use search::{Bm25, Ranker};
pub use toolbox::{Offer, Toolbox};
