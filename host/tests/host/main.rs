//! Config files, plugin folders and `Host`, through the library.
#![cfg(unix)]

mod configs;
mod denied;
mod edits;
mod errors;
mod lookalikes;
mod names;
mod reload;

toolbind_testbed::scripted_server!();
