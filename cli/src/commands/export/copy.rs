//! A bound copy of a skill, and the record that says which files are ours.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolbind::host::FileError;
use toolbind::skills::{Scope, Skill};
use toolbind::{Host, SkillStore};
use toolbind_files::{VersionedFile, resolve, sha256};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::Format;
use toolbind_skills::{EXPORT_RECORD, MAIN_FILE};

use crate::commands::serve::installed_view;
use crate::failure::Failure;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) skill: String,
    /// The original's folder, from the copy's, if no command would find it unasked.
    pub(super) source: Option<PathBuf>,
    /// The digest of the original's text.
    pub(super) original: String,
    pub(super) hosts: BTreeSet<String>,
    /// Their name for toolbind, if `--as` gave it.
    pub(super) known_as: Option<String>,
    /// The servers whose tools it binds.
    pub(super) servers: BTreeSet<String>,
    /// The digest of each file that was written.
    pub(super) files: BTreeMap<String, String>,
}

impl Record {
    pub(super) fn read(folder: &Path) -> Result<Option<Self>, FileError> {
        let path = folder.join(EXPORT_RECORD);
        path.exists()
            .then(|| VersionedFile::at(path).load())
            .transpose()
    }

    /// Whether a file is as it was written. A link never is.
    pub(super) fn covers(&self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        !has_link(folder, &path)
            && fs::read(path).is_ok_and(|it| self.files.get(name) == Some(&sha256(it)))
    }
}

pub(super) struct BoundCopy {
    pub(super) folder: PathBuf,
    pub(super) record: Record,
    files: BTreeMap<String, Cow<'static, [u8]>>,
    /// The original's folder, whose scripts must stay executable.
    original_folder: Option<PathBuf>,
}

impl BoundCopy {
    pub(super) fn new(
        host: &Host,
        store: &SkillStore,
        skill: &Skill,
        folder: PathBuf,
        hosts: BTreeSet<String>,
        known_as: Option<String>,
    ) -> Result<Self, Failure> {
        let readers: Vec<_> = hosts.iter().filter_map(|it| AgentHost::named(it)).collect();
        let view = installed_view(host, &readers, known_as.as_deref())?;
        // Only Claude Code fills in a skill's folder itself.
        let is_filled_in = readers.iter().all(|it| it.format == Format::Claude);
        let own_folder = (!is_filled_in).then(|| folder.to_string_lossy());
        let main = store.exported_file(skill, &view, own_folder.as_deref());
        let main = main.map_err(Failure::message)?;

        let mut files = BTreeMap::new();
        for name in skill.files().into_iter().filter(|name| is_below(name)) {
            files.insert(
                name.clone(),
                skill.read_file(&name).map_err(Failure::message)?,
            );
        }
        files.insert(MAIN_FILE.into(), main.body.into_bytes().into());
        let is_on_disk = !matches!(skill.scope(), Scope::Embedded | Scope::Server);
        let original_folder = is_on_disk.then(|| skill.path().with_file_name(""));
        // It keeps the same files out of a repository here as it does there.
        if let Some(Ok(ignored)) = original_folder
            .as_ref()
            .map(|it| fs::read(it.join(".gitignore")))
        {
            files.insert(".gitignore".into(), ignored.into());
        }
        let mut source = None;
        if skill.scope() == Scope::Named && skill.package().is_none() {
            source = pathdiff::diff_paths(resolve(skill.path()), resolve(&folder));
        }
        let record = Record {
            skill: skill.name().into(),
            source,
            original: sha256(skill.source()),
            hosts,
            known_as,
            servers: main.bindings.into_iter().map(|it| it.server).collect(),
            files: files
                .iter()
                .map(|(name, it)| (name.clone(), sha256(it)))
                .collect(),
        };
        Ok(Self {
            folder,
            record,
            files,
            original_folder,
        })
    }

    pub(super) fn refuse_to_overwrite(&self, earlier: &Record) -> Result<(), Failure> {
        for name in self.files.keys() {
            let path = self.folder.join(name);
            let is_taken = path.exists() || has_link(&self.folder, &path);
            // After an export that was cut short, a file may be the new one already.
            let is_new = !earlier.skill.is_empty() && self.record.covers(&self.folder, name);
            let is_ours = is_new || earlier.covers(&self.folder, name);
            if is_taken && !is_ours {
                return Err(Failure::Message(format!(
                    "{} is not as `skill export` wrote it, so it is not overwritten; move it \
                     away, or choose another folder with `--out`",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    pub(super) fn write(&self) -> Result<(), FileError> {
        let record = VersionedFile::<Record>::at(self.folder.join(EXPORT_RECORD));
        let earlier = record.load()?;
        // The folder is marked as ours before anything lies in it.
        record.update(|it| it.skill.clone_from(&self.record.skill))?;
        for name in earlier.files.keys() {
            if !self.files.contains_key(name)
                && is_below(name)
                && earlier.covers(&self.folder, name)
            {
                let path = self.folder.join(name);
                fs::remove_file(&path).map_err(|error| FileError::new(&path, "remove", error))?;
            }
        }
        for (name, bytes) in &self.files {
            let path = self.folder.join(name);
            self.write_file(&path, name, bytes)
                .map_err(|error| FileError::new(&path, "write", error))?;
        }
        record.update(|it| *it = self.record.clone())
    }

    fn write_file(&self, path: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
        toolbind_files::create_folder(&path.with_file_name(""))?;
        fs::write(path, bytes)?;
        let original = self
            .original_folder
            .as_ref()
            .and_then(|it| it.join(name).metadata().ok());
        match original {
            Some(original) => fs::set_permissions(path, writable(original.permissions())),
            None => Ok(()),
        }
    }
}

/// Whether there is a link on the way from a folder down to a file.
fn has_link(folder: &Path, file: &Path) -> bool {
    let mut steps = file.ancestors().take_while(|it| *it != folder);
    steps.any(Path::is_symlink)
}

/// A server chooses the names of its skill's files, and a record comes with a clone.
fn is_below(name: &str) -> bool {
    let mut steps = Path::new(name).components();
    name != EXPORT_RECORD && steps.all(|it| matches!(it, std::path::Component::Normal(_)))
}

/// The next export must be able to write it again.
#[cfg(unix)]
fn writable(permissions: Permissions) -> Permissions {
    use std::os::unix::fs::PermissionsExt;

    Permissions::from_mode((permissions.mode() & 0o755) | 0o600)
}

#[cfg(not(unix))]
fn writable(mut permissions: Permissions) -> Permissions {
    permissions.set_readonly(false);
    permissions
}
