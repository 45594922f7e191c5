//! One plugin, from its folder.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use toolbind_registry::Diagnostic;
use toolbind_registry::text::underscored;
use toolbind_skills::PluginSkills;

use super::components::Components;
use super::error::{Cause, PluginFolderError};
use super::format::PluginFormat;
use super::manifest::{Listing, Manifest};

/// A folder that brings skills and servers.
///
/// ```no_run
/// use toolbind::skills::PluginFolder;
/// use toolbind::{Registry, SkillStore, link};
///
/// let mut store = SkillStore::new(&Registry::new(link![wordcount])?);
/// store.load_plugin(&PluginFolder::open("plugins/review".as_ref(), "data".as_ref())?);
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct PluginFolder {
    /// The plugin's name.
    pub name: String,
    /// The folder, with links resolved.
    pub root: PathBuf,
    /// Its layout.
    pub format: PluginFormat,
    /// The files that declare its servers. The manifest, or the marketplace's
    /// file, is one of them if it has servers inline.
    pub server_files: Vec<PathBuf>,
    /// The path variables of its format.
    pub variables: BTreeMap<String, String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(super) manifest: Manifest,
    pub(super) listing: Option<Listing>,
    skills: Vec<PathBuf>,
    commands: Vec<PathBuf>,
}

impl PluginFolder {
    /// Whether a folder has a manifest, or servers next to skills.
    pub fn is_at(folder: &Path) -> bool {
        Self::has_manifest(folder)
            || (folder.join(".mcp.json").exists() && folder.join("skills").exists())
    }

    /// Whether a folder declares itself a plugin.
    pub fn has_manifest(folder: &Path) -> bool {
        PluginFormat::ALL.iter().any(|it| it.is_declared_in(folder))
    }

    /// Reads a plugin's manifest. Its data folder is one of its own under `data_root`.
    pub fn open(folder: &Path, data_root: &Path) -> Result<Self, PluginFolderError> {
        Self::open_listed(folder, data_root, None)
    }

    pub(super) fn open_listed(
        folder: &Path,
        data_root: &Path,
        listing: Option<Listing>,
    ) -> Result<Self, PluginFolderError> {
        let error = |file: &Path, cause| PluginFolderError::new(folder, file, cause);
        let root = real_folder(folder).map_err(|cause| error(folder, cause))?;
        let mut format = PluginFormat::of(&root);
        // Only Claude Code lets an entry say what a plugin brings.
        let is_defined_by_entry = listing.iter().any(|it| it.entry.declares_components());
        if format == PluginFormat::AgentPlugins && is_defined_by_entry {
            format = PluginFormat::Claude;
        }
        let path = folder.join(format.manifest());
        let manifest = Manifest::read(&path, &root, format).map_err(|cause| error(&path, cause))?;

        let mut found = Components::new(folder, &root);
        if format == PluginFormat::AgentPlugins {
            found.find_fixed(&manifest);
        } else {
            found.find_declared(&manifest, listing.as_ref());
        }
        // A plugin keeps its own name in a marketplace, so that `disabledPlugins` finds it.
        let name = match &listing {
            Some(it) if it.shares_folder || !format.is_declared_in(&root) => &it.entry.name,
            _ => &manifest.name,
        };
        Ok(Self {
            name: name.clone(),
            variables: format.path_variables(&root, &data_root.join(underscored(name))),
            server_files: found.server_files,
            diagnostics: found.diagnostics,
            skills: found.skills,
            commands: found.commands,
            root,
            format,
            manifest,
            listing,
        })
    }

    /// The folder of the marketplace that lists it, or else its own.
    pub(crate) fn origin(&self) -> &Path {
        self.listing
            .as_ref()
            .map_or(&self.root, |it| &it.marketplace)
    }

    /// The name of its entry, if this file is the marketplace that lists it.
    #[cfg(feature = "servers")]
    pub(crate) fn entry_in(&self, file: &Path) -> Option<&str> {
        let entry = &self.listing.as_ref()?.entry;
        (entry.path == file).then_some(&entry.name)
    }

    /// Whether this is a known plugin, reached a second time.
    #[cfg(feature = "servers")]
    pub(crate) fn repeats(&self, known: &Self) -> bool {
        self.root == known.root && (self.name == known.name || self.listing.is_none())
    }
}

impl From<&PluginFolder> for PluginSkills {
    fn from(plugin: &PluginFolder) -> Self {
        let is_strict = plugin.format == PluginFormat::AgentPlugins;
        // The plugins of a marketplace share skills through links.
        let boundary = if is_strict {
            &plugin.root
        } else {
            plugin.origin()
        };
        Self {
            name: plugin.name.clone(),
            boundary: boundary.into(),
            skills: plugin.skills.clone(),
            commands: plugin.commands.clone(),
            is_strict,
            variables: plugin.variables.clone(),
            diagnostics: plugin.diagnostics.clone(),
        }
    }
}

/// It leaves out the manifest's fields, where a secret may stand in plain text.
impl fmt::Debug for PluginFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PluginFolder")
            .field("name", &self.name)
            .field("root", &self.root)
            .field("format", &self.format)
            .field("manifest", &self.manifest.path)
            .field("server_files", &self.server_files)
            .finish_non_exhaustive()
    }
}

fn real_folder(folder: &Path) -> Result<PathBuf, Cause> {
    folder.read_dir()?;
    Ok(folder.canonicalize()?)
}
