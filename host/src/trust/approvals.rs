//! What the user has approved of a project's files: `approvals.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolbind_files::{FileError, VersionedFile, sha256};
use toolbind_skills::Skill;

use crate::config::ServerEntry;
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
    pub(crate) fn load(sources: &Sources) -> Result<Self, FileError> {
        let mut projects = file(sources).load()?.projects;
        let fingerprints = projects.remove(&project_key(sources));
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
        record(sources, server_key(entry), server_fingerprint(entry))
    }

    pub(crate) fn approve_skill(sources: &Sources, skill: &Skill) -> Result<(), FileError> {
        record(sources, skill_key(skill), skill_fingerprint(skill))
    }
}

fn record(sources: &Sources, key: String, fingerprint: String) -> Result<(), FileError> {
    file(sources).update(|stored| {
        let project = stored.projects.entry(project_key(sources)).or_default();
        project.insert(key, fingerprint);
    })
}

fn file(sources: &Sources) -> VersionedFile<Stored> {
    VersionedFile::at(sources.folders.config.join("approvals.json"))
}

fn project_key(sources: &Sources) -> String {
    let real_path = sources.project.canonicalize();
    let project = real_path.as_ref().unwrap_or(&sources.project);
    project.to_string_lossy().into_owned()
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
