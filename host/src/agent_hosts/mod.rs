//! Takes servers from the agent hosts that a user has, and puts toolbind into them.
//!
//! `files` reads a host's settings as they would be without our edits. `import` and
//! `restrictions` copy from them into `ours`. `install` asks `switches` for the edits
//! that a host needs, `edits` makes and undoes each, and `record` keeps track of them.

mod edits;
mod files;
mod import;
mod install;
mod ours;
mod record;
mod restrictions;
mod secrets;
mod switches;

pub use files::path_of;
pub use import::import;
pub use install::{Installation, install, uninstall};
pub use ours::Report;
pub use record::installed_args;
