//! The served skills, each as a folder of `skill://` URIs.
//!
//! No file's content is kept: each is read when a client asks for it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};
use toolbind_registry::HostView;
use toolbind_skills::{MAIN_FILE, Skill, SkillStore, slug};

use crate::signer::digest;
use crate::warn::warn;

const MAX_URI_DEPTH: usize = 16;
const ENCODED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The skills of a store that are not blocked.
pub(crate) struct ServedSkills {
    store: Arc<SkillStore>,
    names_by_folder_uri: BTreeMap<String, String>,
}

/// One of them, with the store that has it.
pub(crate) struct ServedSkill<'a> {
    store: &'a SkillStore,
    pub(crate) skill: &'a Skill,
    folder_uri: &'a str,
}

impl ServedSkills {
    pub(super) fn new(store: Arc<SkillStore>) -> Self {
        let mut names_by_folder_uri = BTreeMap::new();
        let mut renamed = Vec::new();
        let mut of_servers: BTreeMap<&str, Vec<&Skill>> = BTreeMap::new();
        for skill in store.skills().filter(|skill| !store.is_blocked(skill)) {
            match original_folder_uri(skill) {
                Some(uri) => of_servers.entry(uri).or_default().push(skill),
                None if skill.server().is_some() => renamed.push(skill),
                None => drop(names_by_folder_uri.insert(folder_uri(skill), skill.name().into())),
            }
        }
        // A server's skill keeps its URI, unless that is or overlaps another's.
        for (uri, skills) in of_servers {
            match skills[..] {
                [skill] if !overlaps(&names_by_folder_uri, uri) => {
                    names_by_folder_uri.insert(uri.into(), skill.name().into());
                }
                _ => renamed.extend(skills),
            }
        }
        for skill in renamed {
            names_by_folder_uri
                .entry(folder_uri(skill))
                .or_insert(skill.name().into());
        }
        Self {
            store,
            names_by_folder_uri,
        }
    }

    /// All of them, sorted by URI.
    pub(crate) fn iter(&self) -> impl Iterator<Item = ServedSkill<'_>> {
        self.names_by_folder_uri
            .keys()
            .filter_map(|folder_uri| self.in_folder(folder_uri))
    }

    /// The skill whose `SKILL.md` has this URI.
    pub(crate) fn at(&self, uri: &str) -> Option<ServedSkill<'_>> {
        self.in_folder(uri.strip_suffix(MAIN_FILE)?)
    }

    /// The content of any skill's file.
    pub(crate) fn read(&self, uri: &str, view: &HostView) -> Option<Cow<'static, [u8]>> {
        self.folders_of(uri).find_map(|served| {
            let encoded_path = &uri[served.folder_uri.len()..];
            let path = percent_decode_str(encoded_path).decode_utf8().ok()?;
            if !served.paths().iter().any(|listed| *listed == path) {
                return None;
            }
            served.read(&path, view)
        })
    }

    /// Whether the URI lies in the folder of a skill.
    pub(crate) fn holds(&self, uri: &str) -> bool {
        self.folders_of(uri).next().is_some()
    }

    /// The outside server in whose skill the URI lies.
    pub(crate) fn server_of(&self, uri: &str) -> Option<&str> {
        self.folders_of(uri).next()?.skill.server()
    }

    fn folders_of(&self, uri: &str) -> impl Iterator<Item = ServedSkill<'_>> {
        folders_above(uri).filter_map(|folder_uri| self.in_folder(folder_uri))
    }

    fn in_folder(&self, folder_uri: &str) -> Option<ServedSkill<'_>> {
        let (folder_uri, name) = self.names_by_folder_uri.get_key_value(folder_uri)?;
        let skill = self.store.get(name).ok()?;
        Some(ServedSkill {
            store: &self.store,
            skill,
            folder_uri,
        })
    }
}

impl ServedSkill<'_> {
    /// Its entry in `resources/list`.
    pub(crate) fn as_resource(&self) -> Value {
        json!({
            "uri": self.uri_of(MAIN_FILE),
            "name": self.skill.valid_name(),
            "description": self.skill.valid_description(),
            "mimeType": "text/markdown",
        })
    }

    /// Its entry in `skills/list`. That has the digest of each file, so all
    /// are read, one at a time.
    pub(crate) fn as_entry(&self, view: &HostView) -> Value {
        let mut files = BTreeMap::new();
        for path in self.paths() {
            if let Some(bytes) = self.read(&path, view) {
                let uri = self.uri_of(&path);
                let digest = format!("sha256:{}", digest(&bytes));
                files.insert(
                    uri.clone(),
                    json!({"uri": uri, "digest": digest, "size": bytes.len()}),
                );
            }
        }
        json!({
            "uri": self.uri_of(MAIN_FILE),
            "frontmatter": self.skill.valid_frontmatter(),
            "resources": Vec::from_iter(files.into_values()),
        })
    }

    fn paths(&self) -> Vec<String> {
        let mut paths = self.skill.files();
        paths.push(MAIN_FILE.into());
        paths
    }

    fn uri_of(&self, path: &str) -> String {
        format!(
            "{}{}",
            self.folder_uri,
            utf8_percent_encode(path, ENCODED_IN_PATHS)
        )
    }

    fn read(&self, path: &str, view: &HostView) -> Option<Cow<'static, [u8]>> {
        let content = if path == MAIN_FILE {
            self.store
                .main_file(self.skill, view)
                .map(|text| Cow::Owned(text.into_bytes()))
        } else {
            self.skill.read_file(path)
        };
        match content {
            Ok(bytes) => Some(bytes),
            Err(error) => {
                warn(error);
                None
            }
        }
    }
}

/// The URI of a skill's `SKILL.md`.
pub(crate) fn skill_uri(skill: &Skill) -> String {
    folder_uri(skill) + MAIN_FILE
}

/// Where a server has its skill, if the skill keeps its name here.
fn original_folder_uri(skill: &Skill) -> Option<&str> {
    let (_, name) = skill.split_package();
    skill.server()?;
    let uri = skill.path().to_str()?.strip_suffix(MAIN_FILE)?;
    (slug(name) == name).then_some(uri)
}

fn folders_above(uri: &str) -> impl Iterator<Item = &str> {
    let slashes = uri.match_indices('/').take(MAX_URI_DEPTH);
    slashes.map(|(slash, _)| &uri[..=slash])
}

fn overlaps(folders: &BTreeMap<String, String>, uri: &str) -> bool {
    let next = folders.range(uri.to_owned()..).next();
    next.is_some_and(|(other, _)| other.starts_with(uri))
        || folders_above(uri).any(|above| folders.contains_key(above))
}

fn folder_uri(skill: &Skill) -> String {
    match skill.split_package() {
        ("", name) => format!("skill://{}/", slug(name)),
        (package, name) => format!("skill://{}/{}/", slug(package), slug(name)),
    }
}
