//! The servers that stand inline in a marketplace's entry.

use std::path::Path;

use serde_json::json;
use toolbind_files::FileError;

use super::document;
use super::entry::Owner;
use super::file::Config;

/// Reads those of the first entry with this name.
pub(crate) fn read_listed(marketplace: &Path, name: &str) -> Result<Config, FileError> {
    let document = document::read(marketplace)?.unwrap_or_default();
    let mut entries = document["plugins"].as_array().into_iter().flatten();
    let entry = entries.find(|entry| entry["name"] == name);
    let servers = json!({"mcpServers": entry.map(|entry| &entry["mcpServers"])});
    Config::from_document(marketplace, servers, Owner::Plugin)
}
