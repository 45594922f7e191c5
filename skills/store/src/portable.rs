//! A skill as another host can take it: bound, and valid by the Agent Skills
//! specification whatever its author wrote.

use serde_json::{Map, Value, json};
use toolbind_registry::text::{short_hash, shortened};
use toolbind_registry::{HostView, McpBinding};

use crate::arguments::fill;
use crate::error::SkillError;
use crate::section::Reader;
use crate::section_text::without_section;
use crate::skill::Skill;
use crate::store::{PreparedSkill, SkillStore};

/// The file that makes a folder a skill.
pub const MAIN_FILE: &str = "SKILL.md";
/// Lies in each folder that `skill export` wrote.
pub const EXPORT_RECORD: &str = ".toolbind-export.json";
/// The limits of the specification.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[doc(hidden)]
impl Skill {
    /// The two parts of `plugin:skill`. The first may be empty.
    pub fn split_package(&self) -> (&str, &str) {
        self.name().rsplit_once(':').unwrap_or(("", self.name()))
    }

    pub fn valid_name(&self) -> String {
        let (_, name) = self.split_package();
        slug(name)
    }

    pub fn valid_description(&self) -> String {
        let (_, name) = self.split_package();
        let description = self.description().trim();
        let description = if description.is_empty() {
            name
        } else {
            description
        };
        // Leaves room for the ellipsis.
        shortened(description, MAX_DESCRIPTION_CHARS - 1)
    }

    pub fn valid_frontmatter(&self) -> Map<String, Value> {
        let mut fields = self.frontmatter().clone();
        fields.insert("name".into(), self.valid_name().into());
        fields.insert("description".into(), self.valid_description().into());
        fields.sort_keys();
        fields
    }
}

#[doc(hidden)]
impl SkillStore {
    /// The `SKILL.md` that is served.
    pub fn main_file(&self, skill: &Skill, view: &HostView) -> Result<String, SkillError> {
        let text = without_section(skill.body()).into();
        let body = self.bind(skill, text, Reader::InHost(view))?.body;
        Ok(with_frontmatter(skill.valid_frontmatter(), &body))
    }

    /// The `SKILL.md` for a host's own folder, where its frontmatter is acted on.
    /// `folder` is that of the copy, for a host that does not fill it in itself.
    pub fn exported_file<'a>(
        &self,
        skill: &'a Skill,
        view: &HostView,
        folder: Option<&str>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        // The copy is no longer part of its plugin, so the host has no values for those paths.
        let variable = |name: &str| match name {
            "CLAUDE_SKILL_DIR" => folder.map(Into::into),
            _ => skill.variables.get(name).cloned(),
        };
        let text = fill(without_section(skill.body()), None, variable);
        let mut copy = self.bind(skill, text, Reader::InHost(view))?;

        let mut fields = skill.valid_frontmatter();
        let (allowed, mut disallowed) = self.tools_in_hosts_words(skill, view);
        // A copy must not be trusted further than its original.
        if !skill.is_approved() {
            fields.remove("hooks");
        }
        if skill.server().is_some() {
            fields.retain(|key, _| key == "name" || key == "description");
            disallowed.clear();
        }
        for (key, names) in [("allowed-tools", allowed), ("disallowed-tools", disallowed)] {
            if fields.remove(key).is_some() && !names.is_empty() {
                fields.insert(key.into(), names.join(" ").into());
            }
        }
        fields.sort_keys();
        copy.body = with_frontmatter(fields, &copy.body);
        Ok(copy)
    }

    /// What the skill allows and disallows. Our tools have other names in the host.
    fn tools_in_hosts_words(&self, skill: &Skill, view: &HostView) -> (Vec<String>, Vec<String>) {
        let catalog = self.registry.catalog();
        let grant = self.grant(skill);
        let mut allowed = Vec::new();
        if skill.is_approved() {
            allowed = skill.allowed_tools();
            allowed.retain(|entry| catalog.lookup().readings(entry).is_empty());
        }
        allowed.extend(grant.tools.iter().map(|tool| view.name_of(tool)));

        let mut disallowed = skill.disallowed_tools();
        for rule in &grant.restrictions {
            for tool in catalog.lookup().restricted_by(rule.reference()) {
                disallowed.extend(view.name_to_call(tool.binding()));
            }
            // The names follow from the server's, also while that is down.
            let readings = catalog.lookup().readings(rule.reference());
            for reading in readings.iter().filter(|it| !it.server.is_listed()) {
                let any = view.name_to_call(&McpBinding::new(&reading.server.name, "NAME"));
                disallowed.extend(if reading.is_pattern() {
                    any.map(|it| it.replace("NAME", reading.tool))
                } else {
                    view.name_to_call(&McpBinding::new(&reading.server.name, reading.tool))
                });
            }
        }
        disallowed.sort();
        disallowed.dedup();
        (allowed, disallowed)
    }
}

fn with_frontmatter(fields: Map<String, Value>, body: &str) -> String {
    let mut text = String::from("---\n");
    for (key, value) in fields {
        let is_plain = key
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte));
        let key = if is_plain {
            key
        } else {
            json!(key).to_string()
        };
        // Any JSON value is valid YAML.
        text += &format!("{key}: {value}\n");
    }
    format!("{text}---\n{body}")
}

/// A name of lowercase letters, digits and single hyphens. One that had to
/// change gets a hash, so that two names never become one.
pub fn slug(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_lowercase();
    if slug == name && slug.len() <= MAX_NAME_BYTES {
        return slug;
    }
    let hash = short_hash(name);
    slug.truncate(MAX_NAME_BYTES - 1 - hash.len());
    match slug.trim_end_matches('-') {
        "" => hash,
        start => format!("{start}-{hash}"),
    }
}
