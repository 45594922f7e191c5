//! A tool of any origin: linked, made at run time, or on an outside server.

mod arguments;
mod definition;
mod invocation;
mod skim;

pub use arguments::Arguments;
pub use definition::{Asks, Tool};
