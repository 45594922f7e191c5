//! The fixtures that the tests of all crates share: sandboxes, scripted servers and mocks.

pub mod example;
pub mod grandchild;
#[cfg(target_os = "linux")]
pub mod hosts;
pub mod oauth_provider;
pub mod outside;
pub mod passthrough;
pub mod raw;
pub mod remote;
pub mod sandbox;
pub mod scripted;
pub mod skills;
pub mod stage;
pub mod written_json;

mod seeded;

pub use seeded::seeded;
