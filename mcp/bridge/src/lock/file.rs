//! What a lock file holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolbind_files::VersionedFile;

use super::definition::Definitions;

/// By server name.
pub(crate) type Records = BTreeMap<String, Record>;
pub(crate) type LockFile = VersionedFile<Lock>;

/// Instructions are recorded as one definition, under this name.
pub(crate) const INSTRUCTIONS_KEY: &str = "lines";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lock {
    pub(crate) servers: Records,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The digest of the config entry, which itself may hold secrets.
    pub(crate) entry: String,
    /// Whether it lacks something that cannot be put back, such as a secret in a
    /// name. It then serves for comparing, but not for listing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_partial: bool,
    /// `None` in a record of release 0.1.0, which knew only tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) others: Option<Others>,
    pub(crate) tools: Definitions,
}

/// What a server has besides tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Others {
    /// The resources themselves are users' data, and are never recorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_resources: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) instructions: Definitions,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) prompts: Definitions,
    /// The digest of each one's files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) skills: Definitions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Tool,
    Instructions,
    Prompt,
    Skill,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::Tool, Self::Instructions, Self::Prompt, Self::Skill];
}

impl Others {
    /// Whether there is anything to review.
    pub(crate) fn has_text(&self) -> bool {
        !(self.instructions.is_empty() && self.prompts.is_empty() && self.skills.is_empty())
    }
}

impl Record {
    pub(crate) fn of(&self, kind: Kind) -> &Definitions {
        static NONE: Definitions = Definitions::new();
        match (kind, &self.others) {
            (Kind::Tool, _) => &self.tools,
            (_, None) => &NONE,
            (Kind::Instructions, Some(others)) => &others.instructions,
            (Kind::Prompt, Some(others)) => &others.prompts,
            (Kind::Skill, Some(others)) => &others.skills,
        }
    }

    /// The record with each kind of definitions changed.
    pub(crate) fn map(&self, change: impl Fn(Kind, &Definitions) -> Definitions) -> Self {
        Self {
            entry: self.entry.clone(),
            is_partial: self.is_partial,
            others: self.others.as_ref().map(|others| Others {
                has_resources: others.has_resources,
                instructions: change(Kind::Instructions, &others.instructions),
                prompts: change(Kind::Prompt, &others.prompts),
                skills: change(Kind::Skill, &others.skills),
            }),
            tools: change(Kind::Tool, &self.tools),
        }
    }
}
