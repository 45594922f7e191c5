//! The log of calls: a line of JSON for each, in two files that take turns.

mod entry;
mod reader;
mod writer;

use std::path::PathBuf;

use toolbind::host::Folders;

pub(crate) use self::entry::Entry;
pub(crate) use self::reader::Reader;
pub(crate) use self::writer::CallLog;

/// The file that is written, and the one before it.
fn files(folders: &Folders) -> [PathBuf; 2] {
    ["calls.jsonl", "calls.old.jsonl"].map(|name| folders.data.join(name))
}
