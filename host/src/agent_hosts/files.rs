//! Finds and reads a host's settings, in every scope.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind_files::{FileError, Folders};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::{Base, Format, UserFile};

use super::edits::undo_all;
use super::record::Record;
use crate::config::{Config, ConfigFile, Owner, SECTIONS, parse_document};
use crate::project::{PROJECT_CONFIG, folders_up_from, is_same_file};

/// Where a setting holds, and who sees it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// As the host has it, without its sections.
    pub(super) document: Value,
}

struct Place {
    path: PathBuf,
    scope: Scope,
    /// A file from which the host starts nothing must not make us start something.
    has_servers: bool,
}

/// The user's files and those of these projects, as they would be without our edits.
pub(super) fn read(
    host: &AgentHost,
    record: &Record,
    projects: &BTreeSet<PathBuf>,
    folders: &Folders,
) -> Result<Vec<HostFile>, FileError> {
    let mut files = Vec::new();
    for Place {
        path,
        scope,
        has_servers,
    } in places(host, projects, folders)
    {
        let mut text = toolbind_files::read(&path)?;
        undo_all(&path, &mut text, &record.edits)?;
        let Some(text) = text else {
            continue;
        };
        let mut document = parse_document(&path, &text)?;
        // Once toolbind has the project's servers, this is how one turns down Claude Code's copy.
        if let (Scope::Local(_), Some(top)) = (&scope, document.as_object_mut())
            && !record.edits.is_empty()
        {
            top.remove("disabledMcpjsonServers");
        }
        let mut config =
            Config::in_format(&path, document.clone(), Owner::User, Some(host.format))?;
        let mut sections = Vec::new();
        if !has_servers {
            config.servers.clear();
        } else if scope == Scope::User && host.format == Format::Claude {
            sections = config.sections(|_| true)?;
        }
        if let Some(top) = document.as_object_mut() {
            top.remove(SECTIONS);
        }
        files.push(HostFile {
            scope,
            config,
            document,
        });
        files.extend(sections.into_iter().map(|config| HostFile {
            scope: Scope::Local(config.section.clone().unwrap_or_default()),
            config,
            document: Value::Null,
        }));
    }
    Ok(files)
}

fn places(host: &AgentHost, projects: &BTreeSet<PathBuf>, folders: &Folders) -> Vec<Place> {
    let mut places = Vec::new();
    let mut add = |path, scope, has_servers| {
        places.push(Place {
            path,
            scope,
            has_servers,
        });
    };
    for file in host.user_servers {
        add(path_of(file, folders), Scope::User, true);
    }
    for path in host
        .user_rules
        .iter()
        .flat_map(|it| policies_or_file(path_of(it, folders)))
    {
        add(path, Scope::User, false);
    }
    let above: BTreeSet<_> = projects.iter().flat_map(|it| folders_up_from(it)).collect();
    for folder in above.iter().filter(|it| !is_same_file(it, &folders.home)) {
        for name in host.project_servers {
            add(folder.join(name), Scope::Project(folder.clone()), true);
        }
        for name in host.project_rules {
            add(folder.join(name), Scope::Project(folder.clone()), false);
        }
        for name in host.local_rules {
            add(folder.join(name), Scope::Local(folder.clone()), false);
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
