//! What the user has approved of a project's files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolbind_registry::Diagnostic;

use crate::files::{parse_versioned, pretty, read};
use crate::{Folders, digest, update_file};

/// The approvals of one project, each for one exact content.
pub struct Approvals {
    file: PathBuf,
    project: String,
    recorded: Value,
}

fn fingerprint(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    digest(parts.into_iter().map(digest).collect::<String>())
}

impl Approvals {
    /// Reads the approvals of the project in this folder.
    pub fn load(folders: &Folders, project: &Path) -> Result<Self, Diagnostic> {
        let file = folders.config.join("approvals.json");
        let project = project
            .canonicalize()
            .unwrap_or(project.into())
            .to_string_lossy()
            .into_owned();
        let recorded =
            parse_versioned(&file, read(&file)?.as_deref())?["projects"][&project].clone();
        Ok(Self {
            file,
            project,
            recorded,
        })
    }

    /// Whether this `kind` of item, such as `server`, was approved with exactly this content.
    /// The content is read only if something was approved under that name.
    pub fn covers(
        &self,
        kind: &str,
        name: &str,
        content: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> bool {
        self.recorded[format!("{kind} {name}")]
            .as_str()
            .is_some_and(|recorded| recorded == fingerprint(content))
    }

    /// Records an approval.
    pub fn record(
        &self,
        kind: &str,
        name: &str,
        content: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<(), Diagnostic> {
        update_file(&self.file, |text| {
            let mut all = parse_versioned(&self.file, text)?;
            let slot = ["projects", &self.project, &format!("{kind} {name}")]
                .into_iter()
                .fold(&mut all, |object, key| {
                    if !object.is_object() {
                        *object = json!({});
                    }
                    &mut object[key]
                });
            *slot = fingerprint(content).into();
            Ok(pretty(all))
        })
    }
}
