//! Lock files: what the user has reviewed of each server.

mod definition;
mod differences;
mod file;
mod recording;

pub(crate) use definition::{Definition, Definitions};
pub(crate) use differences::{Changes, server_changes};
pub(crate) use file::{INSTRUCTIONS_KEY, Kind, LockFile, Others, Record, Records};
pub(crate) use recording::{Live, with_settings};
