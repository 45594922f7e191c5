//! Runs `cargo` on small generated workspaces, as a plugin's author would.

mod link_modes;
mod mistakes;
mod plugin_crates;
mod workspace;
