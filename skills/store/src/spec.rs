//! Where a skill departs from the Agent Skills specification.

use toolbind_registry::Diagnostic;
use toolbind_registry::text::{quoted, quoted_list};

use crate::Skill;

const FIELDS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
];

impl Skill {
    /// Each departure is a warning: the skill works here, but a strict host may refuse it.
    pub(crate) fn departures(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        if !self.has_folder() {
            return found;
        }
        let mut warn = |key: &str, message: String| {
            found.push(self.at_key(
                key,
                Diagnostic::warning("skill-spec", format!("the Agent Skills spec {message}")),
            ));
        };
        if let Some(name) = self.field("name") {
            let is_word = |word: &str| {
                !word.is_empty()
                    && word
                        .chars()
                        .all(|it| it.is_alphanumeric() && !it.is_uppercase())
            };
            if !name.split('-').all(is_word) {
                warn(
                    "name",
                    format!(
                        "wants a name of lowercase letters, digits and single hyphens, not {}",
                        quoted(&name)
                    ),
                );
            } else if name != self.folder_name() {
                warn(
                    "name",
                    format!(
                        "wants the name {} to equal its folder's, {}",
                        quoted(&name),
                        quoted(&self.folder_name())
                    ),
                );
            }
        }
        for (key, limit) in [("name", 64), ("description", 1024), ("compatibility", 500)] {
            let length = self
                .field(key)
                .map_or(0, |text| text.trim().chars().count());
            if length > limit {
                warn(
                    key,
                    format!("allows {limit} characters in `{key}`, and it has {length}"),
                );
            }
        }
        if let Some(metadata) = self.frontmatter().get("metadata")
            && !metadata
                .as_object()
                .is_some_and(|fields| fields.values().all(|it| !it.is_object() && !it.is_array()))
        {
            warn(
                "metadata",
                "wants `metadata` to map strings to strings".into(),
            );
        }
        let mut others: Vec<_> = self
            .frontmatter()
            .keys()
            .filter(|key| !FIELDS.contains(&key.as_str()))
            .collect();
        others.sort();
        if let Some(first) = others.first() {
            warn(
                first,
                format!(
                    "has no field {}; strict hosts want such data under `metadata`",
                    quoted_list(&others)
                ),
            );
        }
        found
    }
}
