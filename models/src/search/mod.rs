//! Finds the tools that fit a query.

mod bm25;
mod index;
mod ranker;
mod terms;

pub use bm25::Bm25;
pub use ranker::Ranker;
pub(crate) use ranker::Search;
