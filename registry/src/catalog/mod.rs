//! The registry's servers, tools and rules at one moment, and changes to them.

mod clashes;
mod contents;
mod idle_rules;
mod resolve;
mod rule_table;
mod snapshot;

pub use clashes::NameClash;
pub(crate) use contents::Contents;
pub use contents::{FileSettings, Update};
pub use resolve::ResolveError;
pub use snapshot::Catalog;
