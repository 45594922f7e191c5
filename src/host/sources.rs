//! Which files a host reads.

use std::path::PathBuf;

use toolbind_bridge::Folders;
use toolbind_registry::Diagnostic;

/// What a [`Host`](crate::Host) is loaded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To be used by the user's own agent.
    Agent,
    /// To be served to others. It takes only the outside servers and skills that were named.
    Serve,
    /// To be checked. The lock records of a project's unapproved servers count, but those never start.
    Check,
}

/// Where a [`Host`](crate::Host) finds things. What is named here is trusted; the project is not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sources {
    /// Config files that replace the user's and the project's. A later one wins.
    pub configs: Vec<PathBuf>,
    /// Plugin folders, or folders of them.
    pub plugin_dirs: Vec<PathBuf>,
    /// Skill roots.
    pub skills: Vec<PathBuf>,
    /// Whether to leave out embedded skills and those of the usual folders.
    pub only_named_skills: bool,
    /// The project's folder.
    pub project: PathBuf,
    /// The user's folders.
    pub folders: Folders,
    /// What the host is for.
    pub purpose: Purpose,
}

impl Sources {
    /// The user's usual files, and the project in the working folder.
    pub fn standard() -> Result<Self, Diagnostic> {
        let project = std::env::current_dir().map_err(|error| {
            Diagnostic::error(
                "no-project",
                format!("cannot find the working folder: {error}"),
            )
        })?;
        Ok(Self::new(project, Folders::standard()?))
    }

    /// The files of this project and this user.
    pub fn new(project: PathBuf, folders: Folders) -> Self {
        Self {
            configs: Vec::new(),
            plugin_dirs: Vec::new(),
            skills: Vec::new(),
            only_named_skills: false,
            project,
            folders,
            purpose: Purpose::Agent,
        }
    }

    /// The project's config, unless named configs replace it.
    pub fn project_config(&self) -> Option<PathBuf> {
        self.configs
            .is_empty()
            .then(|| self.project.join(".mcp.json"))
    }

    /// A project's `.mcp.json` often lists toolbind itself, so a server takes in only named configs.
    pub(super) fn takes_servers(&self) -> bool {
        self.purpose != Purpose::Serve || !self.configs.is_empty()
    }
}
