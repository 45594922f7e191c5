//! Why a whole plugin is refused.

use std::io;
use std::path::{Path, PathBuf};

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};
use toolbind_skill_file::ReadError;

/// A plugin folder, or its manifest, cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot load the plugin {}: {source}", quoted(&.folder.to_string_lossy()))]
#[non_exhaustive]
pub struct PluginFolderError {
    /// The folder, as it was given.
    pub folder: PathBuf,
    /// The manifest, or the folder if that is what cannot be read.
    pub file: PathBuf,
    source: Cause,
}

impl PluginFolderError {
    pub(super) fn new(folder: &Path, file: &Path, source: Cause) -> Self {
        Self {
            folder: folder.into(),
            file: file.into(),
            source,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{0}")]
    Folder(#[from] io::Error),
    #[error("{0}")]
    Manifest(#[from] ReadError),
    #[error("its manifest is not valid JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("its manifest has no `name`")]
    NoName,
    #[error("its manifest is a link that leaves the plugin")]
    ManifestOutside,
    #[error("its manifest breaks Agent Plugins 1.0: {}", .0.join("; "))]
    Spec(Vec<String>),
}

impl From<PluginFolderError> for Diagnostic {
    fn from(error: PluginFolderError) -> Self {
        Self::error(Code::UnreadablePlugin, &error).in_file(error.file)
    }
}
