//! From a reference, in any host's spelling, to the tools that it could mean.
//!
//! A reference such as `git_hub_push` does not say where the server's name
//! ends. So it is cut at every separator, and both halves of each cut are
//! looked up. Each cut that finds a server is a [`Reading`], and the best
//! readings give the reference its [`Meaning`].

mod loose_names;
mod meaning;
mod readings;
mod server;
mod spellings;

pub use meaning::{Meaning, ToolMatch};
pub use readings::{Lookup, Reading};
pub use server::ServerRecord;
pub(crate) use server::{Servers, Starting};
pub(crate) use spellings::Spellings;
pub use spellings::{Alias, Exactness, ServerMatch};
