//! The file of registrations, `CONFIG.registrations`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use toolbind_files::VersionedFile;

use crate::config::PluginConfig;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Registrations {
    /// By plugin ID.
    pub(super) plugins: BTreeMap<String, Registered>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Registered {
    pub(super) plugin: PluginConfig,
    /// Differs after each registration, so that every replica lists the tools again.
    at_micros: u64,
}

/// The file in which a host keeps the registrations for this config.
#[doc(hidden)]
pub fn registrations_file(config: &Path) -> PathBuf {
    config.with_added_extension("registrations")
}

impl Registrations {
    pub(super) fn beside(config: &Path) -> VersionedFile<Self> {
        VersionedFile::at(registrations_file(config))
    }

    pub(super) fn add(&mut self, plugin: PluginConfig) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let at_micros = now.as_micros() as u64;
        let plugin_id = plugin.plugin_id.clone();
        self.plugins
            .insert(plugin_id, Registered { plugin, at_micros });
    }
}
