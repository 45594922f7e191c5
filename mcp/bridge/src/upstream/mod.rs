//! One outside server over its whole life, and what the registry sees of it.

mod attempt;
mod definitions;
mod life;
mod recovery;
mod relay;
mod view;

pub(crate) use attempt::Attempts;
pub use life::Status;
pub(crate) use life::{Shared, Upstream};
