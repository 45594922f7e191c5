//! Config files as people have them.
//!
//! A text becomes a `document`, and that a [`Config`] with a [`ServerEntry`]
//! for each server. An entry keeps its placeholders until it is launched.

mod agent_plugin;
mod change;
mod confinement;
mod dialect;
mod document;
mod edit;
mod entry;
mod entry_error;
mod env_file;
mod expand;
mod fields;
mod file;
mod keys;
mod launch;
mod layout;
mod listed;
mod lookalikes;
mod portable;
mod recipe;
mod restrictions;
mod server_list;
mod settings;
mod splice;
mod toml;

pub(crate) use agent_plugin::read_agent_plugin;
pub(crate) use change::{Change, property};
pub(crate) use document::is_config_name;
pub use document::parse as parse_document;
pub use edit::ConfigFile;
pub use entry::{Owner, ServerEntry};
pub use entry_error::EntryError;
pub use expand::PlaceholderError;
#[cfg(feature = "remote")]
pub(crate) use expand::Placeholders;
pub(crate) use expand::{Expansion, PROJECT_VARIABLE, variable_name, without_placeholders};
pub use file::{CallLogging, Config};
pub(crate) use layout::SECTIONS;
pub(crate) use listed::read_listed;
pub(crate) use recipe::Recipe;
pub use recipe::Transport;
pub(crate) use splice::rewrite_sections;
