//! The host's end. The config and the file of registrations are the only
//! state, so replicas that share them agree, and a restart loses nothing.

mod entry;
mod host;
mod registrations;
mod routes;
mod spec;

pub use entry::{AdminConfig, RemoteEntry};
pub use host::{Audience, RemoteHost};
pub use registrations::registrations_file;
