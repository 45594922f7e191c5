//! Where toolbind keeps its files, and how it reads and changes them without loss.
//!
//! Configs, locks, approvals, tokens and registrations all go through this
//! crate. It is not a stable interface: depend on `toolbind`.

mod error;
mod folders;
mod ownership;
mod resolve;
mod text;
mod versioned;

pub use error::FileError;
pub use folders::Folders;
pub use ownership::create_folder;
pub use resolve::resolve;
pub use text::{open_to_append, read, read_or_create, update, update_or_remove};
pub use versioned::{VersionedFile, sha256, sorted_json};
