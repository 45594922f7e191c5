//! The user's folders.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

/// The folders in which toolbind finds and keeps a user's files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Folders {
    /// The home folder.
    pub home: PathBuf,
    /// Holds `mcp.json` and the approvals.
    pub config: PathBuf,
    /// Holds logs, tokens and plugins' data.
    pub data: PathBuf,
}

impl Folders {
    /// The platform's usual folders: XDG's, or on Windows the known folders.
    /// It fails if the home folder is not known.
    pub fn standard() -> io::Result<Self> {
        let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
        Ok(Self {
            home: base.home_dir().into(),
            config: base.config_dir().join("toolbind"),
            data: base.data_dir().join("toolbind"),
        })
    }

    /// XDG's default folders under this home, whatever the environment says.
    pub fn under(home: &Path) -> Self {
        Self {
            home: home.into(),
            config: home.join(".config/toolbind"),
            data: home.join(".local/share/toolbind"),
        }
    }

    /// The user's config file.
    pub fn user_config(&self) -> PathBuf {
        self.config.join("mcp.json")
    }
}
