//! From the user's and the project's files to a registry, its outside servers
//! and its skills.
//!
//! `config` reads a file into typed entries. `trust` decides what each of them
//! may do. A [`Plan`] is the outcome for all files, and a [`Host`] commits it to
//! the registry in one step. Depend on `toolbind` with the feature `bridge`, or
//! with `folders` for [`PluginFolder`] alone.

#[cfg(feature = "servers")]
mod agent_hosts;
#[cfg(feature = "servers")]
mod check;
#[cfg(feature = "servers")]
mod commit;
#[cfg(feature = "servers")]
mod config;
#[cfg(feature = "servers")]
mod error;
#[cfg(feature = "servers")]
mod gateway;
#[cfg(feature = "servers")]
mod host;
#[cfg(feature = "servers")]
mod last_good;
#[cfg(feature = "servers")]
mod lock_files;
#[cfg(feature = "servers")]
mod plan;
mod plugin_folder;
#[cfg(feature = "servers")]
mod plugin_names;
#[cfg(feature = "servers")]
mod plugins;
#[cfg(feature = "servers")]
mod project;
#[cfg(feature = "remote")]
mod remotes;
#[cfg(feature = "servers")]
mod skills;
#[cfg(feature = "servers")]
mod sources;
#[cfg(feature = "servers")]
mod stamps;
#[cfg(feature = "servers")]
mod trust;
#[cfg(feature = "servers")]
mod watch;

pub use plugin_folder::{PluginFolder, PluginFolderError, PluginFormat};
#[cfg(feature = "servers")]
pub use {
    agent_hosts::{Installation, Report, import, install, installed_args, path_of, uninstall},
    config::{
        CallLogging, Config, ConfigFile, EntryError, Owner, PlaceholderError, ServerEntry,
        Transport, parse_document,
    },
    error::HostError,
    gateway::GatewayLoop,
    host::Host,
    plan::Plan,
    project::{folder_of_project_config, is_same_file},
    sources::{Purpose, Sources},
    toolbind_files::{FileError, Folders},
    trust::{Admission, Approvals, PlannedServer, check_write, point_check_at},
};
