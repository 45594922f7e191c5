//! What the host's admin says about each plugin, under `remotePlugins` in the config.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};
use toolbind_bridge::Secrets;
use toolbind_files::FileError;
use toolbind_registry::text::{quoted, underscored};

/// The admin's config. The crate that knows config files provides it.
pub trait AdminConfig: Send + Sync + 'static {
    /// The file. Registrations are kept beside it.
    fn path(&self) -> &Path;
    /// Reads its `remotePlugins` anew.
    fn remote_plugins(&self) -> Result<Map<String, Value>, FileError>;
    /// Fills in a text's placeholders, and adds their values to `secrets`.
    fn expand(
        &self,
        text: &str,
        secrets: &mut Secrets,
    ) -> Result<String, Box<dyn Error + Send + Sync>>;
}

/// The admin's entry for one plugin, with its placeholders unexpanded.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RemoteEntry {
    /// The plugin's ID.
    #[serde(skip)]
    pub plugin_id: String,
    /// The name of its server here.
    #[serde(default)]
    pub server: String,
    /// Whether the admin has switched it on.
    #[serde(default)]
    pub enabled: bool,
    url: String,
    secret: String,
    pub(super) timeout_ms: Option<u32>,
    #[serde(default)]
    pub(super) tools: BTreeMap<String, ToolSetting>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolSetting {
    pub(super) enabled: Option<bool>,
    pub(super) policy: Option<ToolPolicy>,
}

/// When a tool needs approval.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolPolicy {
    Ask,
    AutoRunInDm,
    AutoRunEverywhere,
}

/// An entry's address and secret, with the placeholders filled in.
pub(super) struct Access {
    pub(super) base_url: String,
    pub(super) secret: String,
    pub(super) secrets: Secrets,
}

/// An entry cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the remote plugin {} cannot be used: {source}", quoted(.plugin_id))]
pub struct UnusableEntry {
    plugin_id: String,
    source: EntryProblem,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum EntryProblem {
    #[error("its ID may not hold `__`")]
    BadId,
    #[error("its `secret` must be text, such as `${{PLUGIN_SECRET}}`")]
    SecretNotText,
    #[error("its `secret` is empty")]
    EmptySecret,
    #[error("`url` must start with http:// or https://")]
    BadUrl,
    #[error("`timeoutMs` must be a positive whole number")]
    NoTime,
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
    #[error(
        "the server name {} belongs to {}; give it another `server`",
        quoted(.server),
        quoted(.owner)
    )]
    NameTaken { server: String, owner: String },
    #[error("in `{key}`, {source}")]
    Placeholder {
        key: &'static str,
        source: Box<dyn Error + Send + Sync>,
    },
}

impl RemoteEntry {
    /// Reads the entries of `remotePlugins`. A bad one leaves the others usable.
    pub fn all_in(remote_plugins: &Map<String, Value>) -> Vec<Result<Self, UnusableEntry>> {
        // The config alone says whose a name is, so no order of registrations can change that.
        let mut owners = BTreeMap::new();
        let mut entries = Vec::new();
        for (plugin_id, written) in remote_plugins {
            let entry = Self::parse(plugin_id, written, &mut owners);
            entries.push(entry.map_err(|source| UnusableEntry {
                plugin_id: plugin_id.clone(),
                source,
            }));
        }
        entries
    }

    /// `owners` has the plugin ID for each server name so far.
    fn parse(
        plugin_id: &str,
        written: &Value,
        owners: &mut BTreeMap<String, String>,
    ) -> Result<Self, EntryProblem> {
        if plugin_id.contains("__") {
            return Err(EntryProblem::BadId);
        }
        // serde's message would quote the value.
        if !written["secret"].is_string() {
            return Err(EntryProblem::SecretNotText);
        }
        let mut entry = Self::deserialize(written)?;
        entry.plugin_id = plugin_id.into();
        if entry.server.is_empty() {
            entry.server = underscored(plugin_id);
        }
        if let Some(owner) = owners.get(&entry.server) {
            return Err(EntryProblem::NameTaken {
                server: entry.server,
                owner: owner.clone(),
            });
        }
        owners.insert(entry.server.clone(), plugin_id.into());
        if entry.timeout_ms == Some(0) {
            return Err(EntryProblem::NoTime);
        }
        Ok(entry)
    }

    pub(super) fn access(&self, config: &dyn AdminConfig) -> Result<Access, EntryProblem> {
        let mut secrets = Secrets::default();
        let mut expand = |key, text| {
            let expanded = config.expand(text, &mut secrets);
            expanded.map_err(|source| EntryProblem::Placeholder { key, source })
        };
        let url = expand("url", &self.url)?;
        if !toolbind_bridge::is_http_url(&url) {
            return Err(EntryProblem::BadUrl);
        }
        let secret = expand("secret", &self.secret)?;
        if secret.trim().is_empty() {
            return Err(EntryProblem::EmptySecret);
        }
        Ok(Access {
            base_url: url.trim_end_matches('/').into(),
            secret: secret.trim().into(),
            secrets,
        })
    }

    /// Why the entry cannot be used as things stand, such as an unset variable.
    pub(super) fn problem(&self, config: &dyn AdminConfig) -> Option<UnusableEntry> {
        Some(UnusableEntry {
            plugin_id: self.plugin_id.clone(),
            source: self.access(config).err()?,
        })
    }
}

impl fmt::Debug for RemoteEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteEntry")
            .field("plugin_id", &self.plugin_id)
            .field("server", &self.server)
            .field("enabled", &self.enabled)
            .finish_non_exhaustive()
    }
}
