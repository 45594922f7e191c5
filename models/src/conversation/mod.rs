//! A model's turns: which tools it is offered, and how its calls are answered.

mod broker;
mod budget;
mod toolbox;

pub use budget::Budget;
#[cfg(feature = "rig")]
pub(crate) use toolbox::MAX_OUTPUT_CHARS;
pub use toolbox::{Offer, Toolbox};
