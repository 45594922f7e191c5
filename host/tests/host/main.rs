//! Config files, plugin folders and `Host`, through the library.
#![cfg(unix)]

mod agent_plugins;
mod configs;
mod denied;
mod edits;
mod errors;
mod lookalikes;
mod marketplaces;
mod names;
mod reload;

toolbind_testbed::scripted_server!();
