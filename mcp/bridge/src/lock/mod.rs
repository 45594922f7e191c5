//! Lock files: the tool definitions that the user has reviewed.

mod differences;
mod file;

pub(crate) use differences::{server_changes, tool_changes};
pub(crate) use file::{Definitions, LockFile, Record, Records};
