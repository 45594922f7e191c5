//! Lock files: the tool definitions that the user has reviewed.

mod differences;
mod file;
mod recording;

pub(crate) use differences::server_changes;
pub(crate) use file::{Definitions, LockFile, Record, Records};
pub(crate) use recording::{LiveTools, with_settings};
