//! Finds and reads a host's settings, in every scope.

use std::path::{Path, PathBuf};

use toolbind_files::{FileError, Folders};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::{Base, UserFile};

use super::edits::{installs, without_edits};
use crate::config::{Config, ConfigFile, Owner, parse_document};
use crate::project::{PROJECT_CONFIG, folders_up_from, is_same_file};
use crate::sources::Sources;

/// Where a setting holds, and who sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// Everywhere, for this user.
    User,
    /// In the project with this folder, for all who work on it.
    Project(PathBuf),
    /// In that project, for this user.
    Local(PathBuf),
}

impl Scope {
    /// Where toolbind keeps such settings.
    pub(super) fn config(&self, folders: &Folders) -> ConfigFile {
        match self {
            Self::User => ConfigFile::at(folders.user_config()),
            Self::Project(folder) => ConfigFile::at(folder.join(PROJECT_CONFIG)),
            Self::Local(folder) => ConfigFile {
                path: folders.user_config(),
                section: Some(folder.clone()),
            },
        }
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        match self {
            Self::User => None,
            Self::Project(folder) | Self::Local(folder) => Some(folder),
        }
    }

    /// Whether there is a folder in which both hold.
    pub(super) fn meets(&self, other: &Self) -> bool {
        match (self.folder(), other.folder()) {
            (Some(one), Some(other)) => one.starts_with(other) || other.starts_with(one),
            _ => true,
        }
    }
}

/// One file of a host, or one project's part of it.
pub(super) struct HostFile {
    pub(super) scope: Scope,
    pub(super) config: Config,
    /// Whether it has hooks that go by a tool's name.
    pub(super) has_tool_hooks: bool,
}

/// The host's files, as they would be without our edits.
pub(super) fn read(host: &AgentHost, sources: &Sources) -> Result<Vec<HostFile>, FileError> {
    let mut installs = installs(&sources.folders).load()?;
    let made = installs.hosts.remove(host.name).unwrap_or_default();
    let mut files = Vec::new();
    for (path, scope) in places(host, sources) {
        let Some(text) = without_edits(&path, toolbind_files::read(&path)?, &made)? else {
            continue;
        };
        let document = parse_document(&path, &text)?;
        let has_tool_hooks = document["hooks"].to_string().contains("mcp_");
        let config = Config::in_format(&path, document, Owner::User, Some(host.format))?;
        let mut sections = Vec::new();
        if scope == Scope::User {
            sections = config.sections(|_| true)?;
        }
        files.push(HostFile {
            scope,
            config,
            has_tool_hooks,
        });
        files.extend(sections.into_iter().map(|config| HostFile {
            scope: Scope::Local(config.section.clone().unwrap_or_default()),
            config,
            has_tool_hooks: false,
        }));
    }
    Ok(files)
}

fn places(host: &AgentHost, sources: &Sources) -> Vec<(PathBuf, Scope)> {
    let mut places = Vec::new();
    for file in host.user_servers.iter().chain(host.user_rules) {
        let paths = policies_or_file(path_of(file, &sources.folders));
        places.extend(paths.into_iter().map(|path| (path, Scope::User)));
    }
    for folder in folders_up_from(&sources.project) {
        if is_same_file(&folder, &sources.folders.home) {
            continue;
        }
        for name in host.project_files {
            places.push((folder.join(name), Scope::Project(folder.clone())));
        }
        for name in host.local_files {
            places.push((folder.join(name), Scope::Local(folder.clone())));
        }
    }
    places
}

fn policies_or_file(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path];
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "toml"));
    paths.sort();
    paths
}

/// Where a host's file is for this user.
pub fn path_of(file: &UserFile, folders: &Folders) -> PathBuf {
    if let Some((variable, path)) = file.moved_by
        && let Some(folder) = std::env::var_os(variable).filter(|it| !it.is_empty())
    {
        let path = Path::new(&folder).join(path);
        return std::path::absolute(&path).unwrap_or(path);
    }
    let base = match file.base {
        Base::Home => folders.home.clone(),
        Base::Root => "/".into(),
        Base::Applications if cfg!(target_os = "macos") => {
            folders.home.join("Library/Application Support")
        }
        Base::Applications => folders.config.with_file_name(""),
    };
    base.join(file.path)
}

/// The file that a new server of the user's goes into.
pub(super) fn main_file(host: &AgentHost, folders: &Folders) -> PathBuf {
    let paths = Vec::from_iter(host.user_servers.iter().map(|it| path_of(it, folders)));
    let existing = paths.iter().find(|path| path.exists());
    existing.unwrap_or(&paths[0]).clone()
}
