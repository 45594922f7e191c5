//! Fetches a server's skills, and checks each file against the digest that it was listed with.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use toolbind_files::sha256;
use toolbind_registry::json::{Object, items};
use toolbind_registry::outside::OfferedSkill;
use toolbind_registry::text::quoted;
use toolbind_skill_file::{MAX_FILE_BYTES, MAX_FILES};

use super::link::Link;
use crate::lock::{Definition, Definitions};
use crate::transports::Failure;

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/skills";
const MAIN_FILE: &str = "SKILL.md";
/// Of all the skills of one server.
const MAX_BYTES: usize = 64 << 20;
const READS_AT_ONCE: usize = 16;

/// An item of `skills/list`.
#[derive(Clone, Deserialize, PartialEq)]
struct Entry {
    uri: String,
    frontmatter: Map<String, Value>,
    resources: Files,
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(untagged)]
enum Files {
    Listed(Vec<File>),
    /// `dynamic`: the server makes them when they are read.
    Unlisted(String),
}

#[derive(Clone, Deserialize, PartialEq)]
struct File {
    uri: String,
    digest: String,
    size: usize,
}

/// Why a skill is left out.
#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error("its URI does not end in `/NAME/SKILL.md`")]
    Misplaced,
    #[error("{} lies outside its folder", quoted(.0))]
    Outside(String),
    #[error(
        "it is over the limit of {MAX_FILES} files, of 1 MiB for its text, or of 64 MiB for all"
    )]
    TooLarge,
    #[error("{} does not have the size and digest that were listed", quoted(.0))]
    WrongDigest(String),
    #[error("it has no `SKILL.md` in UTF-8 with the frontmatter that was listed")]
    WrongFrontmatter,
    #[error(transparent)]
    Unread(#[from] Failure),
}

#[derive(Clone, Default)]
pub(super) struct Skills {
    by_name: BTreeMap<String, (Entry, Arc<OfferedSkill>)>,
    pub(super) folders: Vec<String>,
    pub(super) problems: Vec<String>,
    /// Whether some were not fetched in time.
    pub(super) is_incomplete: bool,
    bytes: usize,
}

impl Skills {
    /// After the time `limit`, no further skill is fetched.
    pub(super) async fn fetch(
        link: &Arc<Link>,
        known: &Self,
        limit: Duration,
    ) -> Result<Self, Failure> {
        let began = Instant::now();
        let listing = link.within(limit, link.pages("skills/list", "skills"));
        let pages = listing.await.map_err(|_| Failure::TimedOut(limit))??;
        let mut skills = Self::default();
        for item in pages.items {
            let Ok(entry) = serde_json::from_str::<Entry>(&item) else {
                skills
                    .problems
                    .push("lists a skill that cannot be read".into());
                continue;
            };
            let folder = entry.uri.strip_suffix(MAIN_FILE);
            skills
                .folders
                .extend(folder.filter(|it| it.ends_with('/')).map(String::from));
            let mut unchanged = known.by_name.values();
            let unchanged = unchanged
                .find(|(old, _)| *old == entry && matches!(old.resources, Files::Listed(_)));
            let skill = match unchanged {
                Some((_, skill)) => Ok(skill.clone()),
                None if began.elapsed() > limit => {
                    skills.is_incomplete = true;
                    continue;
                }
                None => fetch_skill(link, &entry, MAX_BYTES - skills.bytes, limit).await,
            };
            match skill {
                Ok(skill) => skills.add(entry, skill),
                Err(flaw) => {
                    skills.is_incomplete |=
                        matches!(&flaw, Flaw::Unread(it) if it.refusal().is_none());
                    let uri = quoted(&entry.uri);
                    skills
                        .problems
                        .push(format!("lists the skill {uri}, which is left out: {flaw}"));
                }
            }
        }
        Ok(skills)
    }

    fn add(&mut self, entry: Entry, skill: Arc<OfferedSkill>) {
        if self.by_name.contains_key(&skill.name) {
            let name = quoted(&skill.name);
            self.problems
                .push(format!("lists two skills called {name}; the first is used"));
            return;
        }
        let bytes = skill.text.len() + skill.files.values().map(Vec::len).sum::<usize>();
        self.bytes = MAX_BYTES.min(self.bytes + bytes);
        self.by_name.insert(skill.name.clone(), (entry, skill));
    }

    pub(super) fn offered(&self) -> Vec<Arc<OfferedSkill>> {
        self.by_name
            .values()
            .map(|(_, skill)| skill.clone())
            .collect()
    }

    /// What a lock records of each.
    pub(super) fn digests(&self) -> Definitions {
        let digest = |bytes: &[u8]| format!("sha256:{}", sha256(bytes));
        let mut definitions = Definitions::new();
        for (name, (entry, skill)) in &self.by_name {
            let mut files = BTreeMap::from([(MAIN_FILE, digest(skill.text.as_bytes()))]);
            files.extend(skill.files.iter().map(|(path, it)| (&**path, digest(it))));
            let definition = json!({"files": files, "uri": entry.uri});
            definitions.insert(name.clone(), Definition::of(&definition));
        }
        definitions
    }
}

async fn fetch_skill(
    link: &Arc<Link>,
    entry: &Entry,
    room: usize,
    limit: Duration,
) -> Result<Arc<OfferedSkill>, Flaw> {
    let name = entry.frontmatter.get("name").and_then(Value::as_str);
    let is_plain = |name: &&str| {
        name.chars()
            .all(|it| it.is_alphanumeric() || "-_.".contains(it))
    };
    let name = name.filter(is_plain).ok_or(Flaw::Misplaced)?;
    let folder_uri = entry.uri.strip_suffix(MAIN_FILE);
    let folder_uri = folder_uri.filter(|it| it.ends_with(&format!("/{name}/")));
    let folder_uri = folder_uri.ok_or(Flaw::Misplaced)?;

    let mut files = BTreeMap::new();
    if let Files::Listed(listed) = &entry.resources {
        let sizes = listed.iter().map(|file| file.size.min(MAX_BYTES + 1));
        if listed.len() > MAX_FILES + 1 || sizes.sum::<usize>() > room {
            return Err(Flaw::TooLarge);
        }
        let mut paths = Vec::new();
        for file in listed {
            paths.push(
                path_in(folder_uri, &file.uri).ok_or_else(|| Flaw::Outside(file.uri.clone()))?,
            );
        }
        let reads = Vec::from_iter(listed.iter().map(|file| read(link, &file.uri, limit)));
        let mut contents = stream::iter(reads).buffered(READS_AT_ONCE);
        for (file, path) in listed.iter().zip(paths) {
            let bytes = contents.next().await.ok_or(Failure::Ended)??;
            if bytes.len() != file.size || file.digest != format!("sha256:{}", sha256(&bytes)) {
                return Err(Flaw::WrongDigest(file.uri.clone()));
            }
            files.insert(path, bytes);
        }
    } else {
        files.insert(MAIN_FILE.into(), read(link, &entry.uri, limit).await?);
    }

    let text = files
        .remove(MAIN_FILE)
        .and_then(|it| String::from_utf8(it).ok());
    let text = text.ok_or(Flaw::WrongFrontmatter)?;
    if text.len() > room.min(MAX_FILE_BYTES as usize) {
        return Err(Flaw::TooLarge);
    }
    let text = text.trim_start_matches('\u{feff}');
    let head = toolbind_skill_file::parse(text).map_err(|_| Flaw::TooLarge)?;
    // Parsers differ on the rest, and only the file's own is used.
    let stated =
        |fields: &Map<String, Value>, key| Some(fields.get(key)?.as_str()?.trim().to_owned());
    for key in ["name", "description"] {
        if stated(&head.fields, key) != stated(&entry.frontmatter, key) {
            return Err(Flaw::WrongFrontmatter);
        }
    }
    Ok(Arc::new(OfferedSkill {
        name: name.into(),
        folder_uri: folder_uri.into(),
        text: text.into(),
        body_start: head.body_start,
        frontmatter: head.fields,
        files,
    }))
}

fn path_in(folder_uri: &str, uri: &str) -> Option<String> {
    let path = percent_decode_str(uri.strip_prefix(folder_uri)?)
        .decode_utf8()
        .ok()?;
    let is_plain = path
        .split(['/', '\\'])
        .all(|part| !matches!(part, "" | "." | ".."));
    is_plain.then(|| path.into())
}

async fn read(link: &Arc<Link>, uri: &str, limit: Duration) -> Result<Vec<u8>, Flaw> {
    let reading = link.request("resources/read", Object::default().with("uri", uri));
    let result = link
        .within(limit, reading)
        .await
        .map_err(|_| Failure::TimedOut(limit))??;
    let first = items(result.get("contents").unwrap_or_default()).next();
    let contents = first.and_then(Object::of_json).unwrap_or_default();
    if let Some(text) = contents.text("text") {
        return Ok(text.into());
    }
    let blob = contents
        .text("blob")
        .and_then(|it| BASE64_STANDARD.decode(it).ok());
    blob.ok_or_else(|| Flaw::WrongDigest(uri.into()))
}
