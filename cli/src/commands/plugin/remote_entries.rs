//! The remote plugins that a config names.

use toolbind::host::Config;
use toolbind_remote::RemoteEntry;

/// The entries that can be read. The host reports the others.
pub(super) fn remote_entries(config: &Config) -> Vec<RemoteEntry> {
    let Some(remote_plugins) = &config.remote_plugins else {
        return Vec::new();
    };
    let entries = RemoteEntry::all_in(remote_plugins);
    entries.into_iter().flatten().collect()
}

/// The ID of the remote plugin that has this ID or server name.
pub(super) fn remote_id(config: &Config, name: &str) -> Option<String> {
    let mut entries = remote_entries(config).into_iter();
    let entry = entries.find(|entry| entry.plugin_id == name || entry.server == name)?;
    Some(entry.plugin_id)
}
