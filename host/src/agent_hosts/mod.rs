//! Takes servers from the agent hosts that a user has, and puts toolbind into them.
//!
//! `files` reads a host's settings as they would be without our edits. `import`
//! copies from them. `install` works out the edits, and `edits` makes and undoes them.

mod edits;
mod files;
mod import;
mod install;
mod secrets;
mod switches;

pub use edits::Report;
pub use files::path_of;
pub use import::import;
pub use install::{Installation, install, installed_args, uninstall};
