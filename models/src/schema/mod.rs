//! Rewrites any JSON Schema into a provider's dialect.
//!
//! One walker serves every dialect. At each level it first resolves the schema
//! (`$ref`, `allOf`), and then rewrites what is left.

mod constraints;
mod convert;
mod dialect;
mod resolve;
mod rewrite;
mod root;
mod shapes;
mod walker;

pub(crate) use convert::convert;
pub(crate) use dialect::{Cost, Dialect, Strict};
pub(crate) use walker::{ConvertError, Converted};
