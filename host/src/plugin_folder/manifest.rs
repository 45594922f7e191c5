//! What a plugin says of itself, and what a marketplace says of it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::error::Cause;
use super::format::PluginFormat;
use super::spec;

/// The keys that say what a plugin brings.
const COMPONENT_KEYS: [&str; 3] = ["skills", "commands", "mcpServers"];

/// A plugin's manifest, or a marketplace's entry, which has the same keys.
#[derive(Clone)]
pub(super) struct Manifest {
    pub(super) path: PathBuf,
    pub(super) name: String,
    pub(super) fields: Value,
}

impl Manifest {
    /// Without a manifest, the plugin has its folder's name.
    pub(super) fn read(path: &Path, root: &Path, format: PluginFormat) -> Result<Self, Cause> {
        let is_strict = format == PluginFormat::AgentPlugins;
        if is_strict && !path.canonicalize()?.starts_with(root) {
            return Err(Cause::ManifestOutside);
        }
        let fields = if format.is_declared_in(root) {
            serde_json::from_str(&toolbind_skill_file::read(path)?)?
        } else {
            json!({"name": root.file_name().unwrap_or_default().to_string_lossy()})
        };
        if is_strict {
            spec::check_manifest(&fields).map_err(Cause::Spec)?;
        }
        Self::new(path, fields).ok_or(Cause::NoName)
    }

    /// Gives `None` if there is no name.
    pub(super) fn new(path: &Path, fields: Value) -> Option<Self> {
        let name = fields["name"].as_str().filter(|it| !it.trim().is_empty())?;
        Some(Self {
            path: path.into(),
            name: name.into(),
            fields,
        })
    }

    pub(super) fn has(&self, key: &str) -> bool {
        !self.fields[key].is_null()
    }

    pub(super) fn declares_components(&self) -> bool {
        COMPONENT_KEYS.iter().any(|key| self.has(key))
    }
}

/// A plugin's place in a marketplace.
#[derive(Clone)]
pub(super) struct Listing {
    pub(super) entry: Manifest,
    /// The marketplace's folder, with links resolved.
    pub(super) marketplace: PathBuf,
    /// Whether another entry has the same source.
    pub(super) shares_folder: bool,
}

impl Listing {
    /// Whether the entry only adds to the plugin's own manifest.
    pub(super) fn is_strict(&self) -> bool {
        self.entry.fields["strict"] != false
    }
}
