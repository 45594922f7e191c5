//! Where toolbind keeps its files, and how it reads and changes them without loss.
//!
//! Configs, locks, approvals, tokens and registrations all go through this
//! crate. It is not a stable interface: depend on `toolbind`.

mod error;
mod folders;
mod text;
mod versioned;

pub use error::FileError;
pub use folders::Folders;
pub use text::{read, update};
pub use versioned::{VersionedFile, sha256, sorted_json};
