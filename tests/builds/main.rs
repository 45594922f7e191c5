//! Runs `cargo` on small generated workspaces, as a plugin's author would.

mod link_modes;
mod mistakes;
mod plugin_crates;
#[cfg(unix)]
mod released;
mod workspace;

toolbind_testbed::scripted_server!();
