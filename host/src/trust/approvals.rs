//! What the user has approved of a project's files: `approvals.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolbind_files::{FileError, Folders, VersionedFile, sha256};
use toolbind_skills::{STANDARD_ROOTS, Skill};

use crate::config::ServerEntry;
use crate::project::{folders_up_from, real_path};
use crate::sources::Sources;

/// From `server NAME` or `skill NAME` to the fingerprint of what was approved.
type Fingerprints = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// By the real path of the project's folder.
    #[serde(default)]
    projects: BTreeMap<String, Fingerprints>,
}

/// The approvals of one project, each for one exact content.
#[derive(Debug, Default)]
pub struct Approvals(Fingerprints);

impl Approvals {
    pub(crate) fn load(folders: &Folders, project: &Path) -> Result<Self, FileError> {
        let mut projects = file(folders).load()?.projects;
        let fingerprints = projects.remove(&project_key(project));
        Ok(Self(fingerprints.unwrap_or_default()))
    }

    pub(crate) fn covers_server(&self, entry: &ServerEntry) -> bool {
        let approved = self.0.get(&server_key(entry));
        approved.is_some_and(|approved| *approved == server_fingerprint(entry))
    }

    /// Its files are read only if a skill of that name was approved.
    pub(crate) fn covers_skill(&self, skill: &Skill) -> bool {
        let approved = self.0.get(&skill_key(skill));
        approved.is_some_and(|approved| *approved == skill_fingerprint(skill))
    }

    /// Lets exactly this entry of the project start.
    pub fn approve_server(sources: &Sources, entry: &ServerEntry) -> Result<(), FileError> {
        record(
            &sources.folders,
            &sources.project_folder(),
            server_key(entry),
            server_fingerprint(entry),
        )
    }

    /// The approval goes to the folder in which the skill was found.
    pub(crate) fn approve_skill(sources: &Sources, skill: &Skill) -> Result<(), FileError> {
        let has_skill = |folder: &PathBuf| {
            let mut roots = STANDARD_ROOTS.iter().map(|root| folder.join(root));
            roots.any(|root| skill.path().starts_with(root))
        };
        let found = folders_up_from(&sources.project)
            .into_iter()
            .find(has_skill);
        let project = found.unwrap_or_else(|| sources.project_folder());
        record(
            &sources.folders,
            &project,
            skill_key(skill),
            skill_fingerprint(skill),
        )
    }
}

fn record(
    folders: &Folders,
    project: &Path,
    key: String,
    fingerprint: String,
) -> Result<(), FileError> {
    file(folders).update(|stored| {
        let project = stored.projects.entry(project_key(project)).or_default();
        project.insert(key, fingerprint);
    })
}

pub(crate) fn approvals_file(folders: &Folders) -> PathBuf {
    folders.config.join("approvals.json")
}

fn file(folders: &Folders) -> VersionedFile<Stored> {
    VersionedFile::at(approvals_file(folders))
}

fn project_key(project: &Path) -> String {
    real_path(project).to_string_lossy().into_owned()
}

fn server_key(entry: &ServerEntry) -> String {
    format!("server {}", entry.name)
}

fn skill_key(skill: &Skill) -> String {
    format!("skill {}", skill.name())
}

// A fingerprint is the digest of the digests of the parts, so that no byte can
// move from one part to the next unnoticed.

fn server_fingerprint(entry: &ServerEntry) -> String {
    sha256(sha256(entry.content()))
}

/// Covers all that a skill can tell a model: each bundled file with its name, and its text.
fn skill_fingerprint(skill: &Skill) -> String {
    let mut digests = String::new();
    for path in skill.files() {
        digests += &sha256(skill.read_file(&path).unwrap_or_default());
        digests += &sha256(path);
    }
    digests += &sha256(skill.source());
    sha256(digests)
}
