//! Where a skill departs from the Agent Skills specification.

use serde_json::Value;
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Code, Diagnostic};

use crate::skill::Skill;

const FIELDS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
];
const MAX_CHARS: [(&str, usize); 3] = [("name", 64), ("description", 1024), ("compatibility", 500)];

/// Each departure is a warning: the skill works here, but a strict host may refuse it.
pub(super) fn departures(skill: &Skill) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    // A plugin's command is not under that specification.
    if !skill.has_folder() {
        return found;
    }
    let mut warn = |key: &str, demand: &str| {
        let message = format!("the Agent Skills spec {demand}");
        found.push(skill.at_key(key, Diagnostic::warning(Code::SkillSpec, message)));
    };
    for (key, demand) in unmet_demands(skill) {
        warn(key, &demand);
    }
    let mut unknown: Vec<_> = skill
        .frontmatter()
        .keys()
        .filter(|key| !FIELDS.contains(&key.as_str()))
        .collect();
    unknown.sort();
    if let Some(first) = unknown.first() {
        let fields = quoted_list(&unknown);
        warn(
            first,
            &format!("has no field {fields}; strict hosts want such data under `metadata`"),
        );
    }
    found
}

/// What the spec demands of a field, and the skill does not meet.
pub(crate) fn unmet_demands(skill: &Skill) -> Vec<(&'static str, String)> {
    let mut unmet = Vec::new();
    if let Some(demand) = unmet_by_name(skill) {
        unmet.push(("name", demand));
    }
    for (key, limit) in MAX_CHARS {
        let length = skill.field(key).unwrap_or_default().trim().chars().count();
        if length > limit {
            let demand = format!("allows {limit} characters in `{key}`, and it has {length}");
            unmet.push((key, demand));
        }
    }
    let metadata = skill.frontmatter().get("metadata");
    if metadata.is_some_and(|metadata| !is_flat_map(metadata)) {
        let demand = "wants `metadata` to map strings to strings";
        unmet.push(("metadata", demand.into()));
    }
    unmet
}

fn unmet_by_name(skill: &Skill) -> Option<String> {
    let name = skill.field("name")?;
    let is_allowed = |character: char| character.is_alphanumeric() && !character.is_uppercase();
    if !name
        .split('-')
        .all(|word| !word.is_empty() && word.chars().all(is_allowed))
    {
        let name = quoted(&name);
        return Some(format!(
            "wants a name of lowercase letters, digits and single hyphens, not {name}"
        ));
    }
    let folder = skill.folder_name();
    if name != folder {
        return Some(format!(
            "wants the name {} to equal its folder's, {}",
            quoted(&name),
            quoted(&folder)
        ));
    }
    None
}

fn is_flat_map(value: &Value) -> bool {
    let is_scalar = |value: &Value| !value.is_object() && !value.is_array();
    value
        .as_object()
        .is_some_and(|fields| fields.values().all(is_scalar))
}
