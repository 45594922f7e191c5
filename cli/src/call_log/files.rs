//! Where the log is.

use std::path::PathBuf;

use toolbind::host::Folders;

/// The file that is written, and the one before it.
pub(super) fn files(folders: &Folders) -> [PathBuf; 2] {
    ["calls.jsonl", "calls.old.jsonl"].map(|name| folders.data.join(name))
}
