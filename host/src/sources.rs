//! Which files a host reads.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use toolbind_files::Folders;

use crate::error::HostError;
use crate::project::{
    PROJECT_CONFIG, folders_up_from, is_same_file, main_checkout, project_folder,
};

/// What a [`Host`](crate::Host) is loaded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To be used by the user's own agent.
    Agent,
    /// To be served to others. It takes only the outside servers and skills
    /// that were named, and the remote plugins that allow it.
    Serve,
    /// To be served to the user's own agent host. It takes what an agent would.
    Installed,
    /// To be checked. The lock records of a project's unapproved servers
    /// count, but those servers never start.
    Check,
}

/// Where a [`Host`](crate::Host) finds things. What is named here is trusted;
/// the project is not.
///
/// ```
/// use toolbind::host::Sources;
///
/// let mut sources = Sources::standard()?;
/// sources.configs.push("team.json".into());
/// sources.skills.push("skills".into());
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sources {
    /// Config files whose servers replace the user's and the project's. A later
    /// one wins. What those two forbid still holds.
    pub configs: Vec<PathBuf>,
    /// Plugin folders, or folders of them.
    pub plugin_dirs: Vec<PathBuf>,
    /// Skill roots.
    pub skills: Vec<PathBuf>,
    /// Whether to leave out embedded skills and those of the usual folders.
    pub only_named_skills: bool,
    /// The project's folder, or any folder below it in one repository.
    pub project: PathBuf,
    /// The user's folders.
    pub folders: Folders,
    /// What the host is for.
    pub purpose: Purpose,
    /// The one outside server to take, if not all.
    pub only_server: Option<String>,
    /// Where a gateway will listen. An entry with that address is refused.
    pub address: Option<SocketAddr>,
    pub(crate) checked: CheckedPaths,
}

/// What the paths that `check` was given need, beyond being loaded.
#[derive(Clone, Debug, Default)]
pub(crate) struct CheckedPaths {
    /// Folders with no plugin and no config, which need a skill to be worth checking.
    pub(crate) skill_folders: Vec<PathBuf>,
    /// Paths that are no plugin, and whose skills are loaded.
    pub(crate) repositories: Vec<PathBuf>,
    /// Projects' configs, which are read whether or not they are in use.
    pub(crate) project_configs: Vec<PathBuf>,
    /// Plugins that were found in the working folder, and that no one has named.
    pub(crate) untrusted_plugins: Vec<PathBuf>,
}

impl Sources {
    /// The user's usual files, and the project in the working folder.
    pub fn standard() -> Result<Self, HostError> {
        let project = std::env::current_dir().map_err(HostError::NoWorkingFolder)?;
        let folders = Folders::standard().map_err(HostError::NoHome)?;
        Ok(Self::new(project, folders))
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
            only_server: None,
            address: None,
            checked: CheckedPaths::default(),
        }
    }

    /// Where the project's config is, whether or not it exists or is in use.
    pub fn project_config(&self) -> PathBuf {
        self.project_folder().join(PROJECT_CONFIG)
    }

    /// The nearest folder with a config, or else with skills, or else where the search starts.
    pub fn project_folder(&self) -> PathBuf {
        project_folder(&self.project, &self.folders.home)
    }

    /// The folder under which the user's config has this project's private section.
    pub fn project_section(&self) -> PathBuf {
        main_checkout(&self.project)
    }

    /// Whether the host is served over MCP, and so could come to reach itself.
    pub(crate) fn is_gateway(&self) -> bool {
        matches!(self.purpose, Purpose::Serve | Purpose::Installed)
    }

    /// Whether this is one of the folders in which the project's files count.
    pub(crate) fn is_project(&self, folder: &Path) -> bool {
        let folders = folders_up_from(&self.project);
        folders.iter().any(|it| is_same_file(it, folder))
    }

    /// A project's `.mcp.json` often lists toolbind itself, so a gateway takes
    /// in only the servers of named configs.
    pub(crate) fn takes_config_servers(&self) -> bool {
        self.purpose != Purpose::Serve || !self.configs.is_empty()
    }
}
