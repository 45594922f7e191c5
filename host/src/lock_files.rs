//! Which lock file records a server.

use std::path::{Path, PathBuf};

use toolbind_bridge::{LockScope, LockSpec};
use toolbind_files::{Folders, sha256};

use crate::config::{Config, Owner, ServerEntry};
use crate::error::HostError;
use crate::project::{PROJECT_CONFIG, PROJECT_LOCK, real_path};
use crate::trust;

pub(crate) fn lock_file(entry: &ServerEntry, folders: &Folders) -> PathBuf {
    match entry.owner {
        Owner::User | Owner::Project => of_config(&entry.file, entry.section.as_deref(), folders),
        // A plugin's folder is not ours to write in.
        Owner::Plugin => in_data_folder(&entry.file, folders),
    }
}

pub(crate) fn spec(entry: &ServerEntry, folders: &Folders) -> LockSpec {
    LockSpec {
        file: lock_file(entry, folders),
        literals: entry.literals(),
        entry_digest: format!("sha256:{}", sha256(entry.content())),
    }
}

/// The lock files of the configs, each with the names that belong in it.
pub(crate) fn scope(configs: &[Config], folders: &Folders) -> Result<LockScope, HostError> {
    let mut scope = LockScope::new();
    for config in configs {
        // Most sections have only rules.
        if config.section.is_some() && config.servers.is_empty() {
            continue;
        }
        let file = of_config(&config.path, config.section.as_deref(), folders);
        trust::check_lock_file(&file, config.owner)?;
        trust::check_write(&file, folders)?;
        let names = config.servers.iter().map(|entry| entry.name.clone());
        scope.entry(file).or_default().extend(names);
    }
    Ok(scope)
}

/// Two projects' private servers may have one name, so each section has a lock of its own.
fn of_config(config: &Path, section: Option<&Path>, folders: &Folders) -> PathBuf {
    match section {
        Some(section) => {
            let mut both = real_path(config).into_os_string();
            both.push(section);
            in_data_folder(Path::new(&both), folders)
        }
        None => beside(config),
    }
}

fn beside(config: &Path) -> PathBuf {
    if config.ends_with(PROJECT_CONFIG) {
        config.with_file_name(PROJECT_LOCK)
    } else {
        config.with_added_extension("lock")
    }
}

fn in_data_folder(config: &Path, folders: &Folders) -> PathBuf {
    let digest = sha256(real_path(config).as_os_str().as_encoded_bytes());
    folders.data.join(format!("locks/{digest:.32}.lock"))
}
