//! Plugin folders: Claude Code's, Codex's and those of Agent Plugins 1.0, and
//! the marketplaces that list them.

mod components;
mod error;
mod folder;
mod format;
mod manifest;
#[cfg(feature = "servers")]
mod marketplace;
#[cfg(feature = "servers")]
mod options;
#[cfg(feature = "servers")]
mod search;
mod spec;

pub use error::PluginFolderError;
pub use folder::PluginFolder;
pub use format::PluginFormat;
#[cfg(feature = "servers")]
pub(crate) use {
    components::real_path_inside,
    format::AGENT_PLUGINS_MANIFEST,
    marketplace::is_marketplace,
    options::option_defaults,
    search::{plugins_at, plugins_in},
    spec::{SERVERS_SCHEMA, is_text_list},
};
