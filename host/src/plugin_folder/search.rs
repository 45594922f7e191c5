//! The plugins that a path stands for.

use std::path::{Path, PathBuf};

use toolbind_registry::Diagnostic;

use super::folder::PluginFolder;
use super::manifest::Listing;
use super::marketplace::{Marketplace, is_marketplace};

/// What a search has found, and what it has left out.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) plugins: Vec<PluginFolder>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The roots that marketplaces list, usable or not.
    listed: Vec<PathBuf>,
}

/// Opens a plugin, a marketplace's plugins, or those of a folder of either.
pub(crate) fn plugins_at(folder: &Path, data_root: &Path) -> Found {
    let mut found = Found::default();
    found.take(folder, data_root);
    if is_plugin(folder) {
        return found;
    }
    let children = plugins_in(folder);
    // A plugin needs no manifest.
    if children.is_empty() && !is_marketplace(folder) {
        found.open(folder, data_root, None);
    }
    for child in children {
        found.take(&child, data_root);
    }
    found
}

impl Found {
    /// A folder may be both a marketplace and a plugin.
    fn take(&mut self, folder: &Path, data_root: &Path) {
        let marketplace = Marketplace::read(folder);
        self.diagnostics.extend(marketplace.diagnostics);
        for listed in marketplace.plugins {
            self.open(&listed.folder, data_root, Some(listed.listing));
            self.listed.push(listed.root);
        }
        if is_plugin(folder) && !self.listed.contains(&toolbind_files::resolve(folder)) {
            self.open(folder, data_root, None);
        }
    }

    fn open(&mut self, folder: &Path, data_root: &Path, listing: Option<Listing>) {
        match PluginFolder::open_listed(folder, data_root, listing) {
            Ok(plugin) => self.plugins.push(plugin),
            Err(error) => self.diagnostics.push(error.into()),
        }
    }
}

/// A marketplace's `.mcp.json` may be for those who work on it.
fn is_plugin(folder: &Path) -> bool {
    if is_marketplace(folder) {
        PluginFolder::has_manifest(folder)
    } else {
        PluginFolder::is_at(folder)
    }
}

/// The plugins and marketplaces that a folder holds, sorted, or none if it cannot
/// be read. What is hidden is left out: it may be a backup.
pub(crate) fn plugins_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let visible = entries
        .flatten()
        .filter(|it| !toolbind_skills::is_hidden(&it.file_name()));
    let mut children: Vec<_> = visible.map(|entry| entry.path()).collect();
    children.retain(|it| is_plugin(it) || is_marketplace(it));
    children.sort();
    children
}
