//! Skills as prompts, as resources and through the skills extension.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::{Map, Value, json};
use toolbind_registry::Content;
use toolbind_registry::text::{short_hash, shortened};
use toolbind_skills::{Arguments, Skill};

use crate::Server;
use crate::listing::Listing;
use crate::message::Fault;
use crate::offers::{contents, messages};
use crate::seal::digest;

/// The skills that one catalog can serve, by the URI of their folder.
pub(crate) type Shelf = BTreeMap<String, Served>;

pub(crate) struct Served {
    name: String,
    /// With a name and a description that the specification accepts.
    frontmatter: Map<String, Value>,
    /// Each file by URI, read once, so that digests and reads agree.
    files: OnceLock<BTreeMap<String, Cow<'static, [u8]>>>,
}

/// Lowercase letters, digits and single hyphens.
fn slug(name: &str) -> String {
    let words: Vec<_> = name
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    match words.join("-").to_lowercase() {
        slug if slug == name && slug.len() <= 64 => slug,
        slug => format!("{slug:.57}-{}", short_hash(name))
            .replace("--", "-")
            .trim_start_matches('-')
            .into(),
    }
}

fn folder_uri(skill: &Skill) -> String {
    let (package, name) = skill.name().rsplit_once(':').unwrap_or(("", skill.name()));
    let prefix = if package.is_empty() {
        String::new()
    } else {
        slug(package) + "/"
    };
    format!("skill://{prefix}{}/", slug(name))
}

fn percent_encoded(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| {
            if is_plain(byte) {
                char::from(byte).into()
            } else {
                format!("%{byte:02X}")
            }
        })
        .collect()
}

impl Server {
    fn shelf<'a>(&self, listing: &'a Listing) -> &'a Shelf {
        let served = |skill: &Skill| {
            let name = skill
                .name()
                .rsplit_once(':')
                .map_or(skill.name(), |(_, name)| name);
            let mut frontmatter = skill.frontmatter().clone();
            let description = Some(skill.description().trim())
                .filter(|text| !text.is_empty())
                .unwrap_or(name);
            frontmatter.insert("name".into(), slug(name).into());
            frontmatter.insert("description".into(), shortened(description, 1023).into());
            frontmatter.sort_keys();
            (
                folder_uri(skill),
                Served {
                    name: skill.name().into(),
                    frontmatter,
                    files: OnceLock::new(),
                },
            )
        };
        let is_usable =
            |skill: &&Skill| skill.requires().is_empty() || self.store.prepare(skill).is_ok();
        listing
            .shelf
            .get_or_init(|| self.store.skills().filter(is_usable).map(served).collect())
    }

    fn files<'a>(
        &self,
        listing: &Listing,
        folder: &str,
        served: &'a Served,
    ) -> &'a BTreeMap<String, Cow<'static, [u8]>> {
        let read = || {
            let skill = self.store.get(&served.name).ok()?;
            let body = self
                .store
                .prepare_as(skill, |binding| self.name_for_skills(listing, binding))
                .ok()?
                .body;
            // JSON is YAML, whatever the author's frontmatter was.
            let field = |(key, value): (&String, &Value)| match key
                .bytes()
                .all(|it| it.is_ascii_alphabetic() || b"-_".contains(&it))
            {
                true => format!("{key}: {value}\n"),
                false => format!("{}: {value}\n", json!(key)),
            };
            let text = format!(
                "---\n{}---\n{body}",
                served.frontmatter.iter().map(field).collect::<String>()
            );
            let bundled = skill.files().into_iter().filter_map(|path| {
                let bytes = skill
                    .read_file(&path)
                    .inspect_err(|why| eprintln!("warning: {why}"));
                Some((percent_encoded(&path), bytes.ok()?))
            });
            let files = bundled.chain([("SKILL.md".into(), text.into_bytes().into())]);
            Some(
                files
                    .map(|(path, bytes)| (format!("{folder}{path}"), bytes))
                    .collect(),
            )
        };
        served.files.get_or_init(|| read().unwrap_or_default())
    }

    fn entry(&self, listing: &Listing, folder: &str, served: &Served) -> Value {
        let describe = |(uri, bytes): (_, &Cow<[u8]>)| json!({"uri": uri, "digest": format!("sha256:{}", digest(bytes)), "size": bytes.len()});
        let resources: Value = self
            .files(listing, folder, served)
            .iter()
            .map(describe)
            .collect();
        json!({"uri": format!("{folder}SKILL.md"), "frontmatter": served.frontmatter, "resources": resources})
    }

    /// The entries of `skills/list` from `start` on. Each is read only when it is reached.
    pub(crate) fn skill_entries<'a>(
        &'a self,
        listing: &'a Listing,
        start: usize,
    ) -> impl Iterator<Item = Value> {
        self.shelf(listing)
            .iter()
            .skip(start)
            .map(move |(folder, served)| self.entry(listing, folder, served))
    }

    pub(crate) fn skill_entry(&self, listing: &Listing, uri: &str) -> Option<Value> {
        let (folder, served) = self
            .shelf(listing)
            .get_key_value(uri.strip_suffix("SKILL.md")?)?;
        Some(self.entry(listing, folder, served))
    }

    /// The only resources that are worth a subscription: a skill's text follows the catalog.
    pub(crate) fn changing_uris(&self) -> impl Iterator<Item = String> {
        self.store
            .skills()
            .map(|skill| folder_uri(skill) + "SKILL.md")
    }

    pub(crate) fn skill_resources<'a>(
        &self,
        listing: &'a Listing,
    ) -> impl Iterator<Item = Value> + use<'a> {
        self.shelf(listing).iter().map(|(folder, served)| {
            let (uri, description) = (format!("{folder}SKILL.md"), &served.frontmatter["description"]);
            json!({"uri": uri, "name": served.frontmatter["name"], "description": description, "mimeType": "text/markdown"})
        })
    }

    pub(crate) fn read_skill(&self, listing: &Listing, uri: &str) -> Option<Value> {
        // A folder's URI ends at the third or the fourth slash.
        let folders = uri
            .match_indices('/')
            .skip(2)
            .take(2)
            .filter_map(|(at, _)| self.shelf(listing).get_key_value(&uri[..=at]));
        let bytes = folders
            .into_iter()
            .find_map(|(folder, served)| self.files(listing, folder, served).get(uri))?;
        Some(contents(uri, Skill::media_type(uri), bytes))
    }

    pub(crate) fn skill_prompts<'a>(&'a self, listing: &'a Listing) -> impl Iterator<Item = Value> {
        let skills = self
            .shelf(listing)
            .values()
            .filter_map(|served| self.store.get(&served.name).ok());
        skills.filter(|skill| skill.is_for_users()).map(|skill| {
            let hint = skill.field("argument-hint").unwrap_or_else(|| "What the skill should work on.".into());
            let argument = json!({"name": "arguments", "description": hint, "required": false});
            json!({"name": skill.name(), "description": skill.description(), "arguments": [argument]})
        })
    }

    pub(crate) fn skill_prompt(
        &self,
        listing: &Listing,
        name: &str,
        typed: &str,
    ) -> Result<Value, Fault> {
        let skill = self
            .store
            .get(name)
            .map_err(|error| Fault::params(error.to_string()))?;
        if !skill.is_for_users() {
            return Err(Fault::params("that skill is only for models"));
        }
        let prepared = self
            .store
            .invoke_as(skill, Some(&Arguments::from(typed)), |binding| {
                self.name_for_skills(listing, binding)
            });
        Ok(messages(vec![Content::text(
            prepared
                .map_err(|error| Fault::params(error.to_string()))?
                .body,
        )]))
    }
}
