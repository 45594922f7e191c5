//! Edits to another program's files, and the record by which they are undone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolbind_files::{FileError, Folders, VersionedFile, sha256};

use crate::config::{Change, parse_document, property};

/// What a command did or would do, for the user to read.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Each change.
    pub changes: Vec<String>,
    /// What it could not do, and what the user has to.
    pub warnings: Vec<String>,
}

/// One thing that a host's file should say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Edit {
    pub(super) file: PathBuf,
    pub(super) keys: Vec<String>,
    pub(super) action: Action,
    /// The project that it is for. An install in another project keeps it.
    pub(super) project: Option<PathBuf>,
    /// What it achieves, in words.
    pub(super) purpose: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    /// Adds a property that is all ours, and so goes even if the user has changed it.
    Register(Value),
    Set(Value),
    /// Sets it, unless the user has.
    Default(Value),
    /// Adds an item to a list.
    Append(Value),
    Remove,
}

/// An edit that was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Made {
    pub(super) edit: Edit,
    /// What it replaced or removed.
    before: Option<Value>,
    /// How many of the keys were there already.
    existing_keys: usize,
    made_file: bool,
    way_back: WayBack,
}

/// Restores a text byte for byte, if nothing else has changed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct WayBack {
    digest: String,
    start: usize,
    end: usize,
    text: String,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Installs {
    /// By the host's name, in the order in which they were made.
    #[serde(default)]
    pub(super) hosts: BTreeMap<String, Vec<Made>>,
}

pub(super) fn installs(folders: &Folders) -> VersionedFile<Installs> {
    VersionedFile::at(folders.config.join("installs.json"))
}

impl Edit {
    pub(super) fn new(file: &Path, keys: &[&str], action: Action, purpose: String) -> Self {
        Self {
            file: file.into(),
            keys: keys.iter().map(ToString::to_string).collect(),
            action,
            project: None,
            purpose,
        }
    }

    /// Makes it in a file's text. Gives `None` if the text says so already.
    pub(super) fn make(self, text: &mut Option<String>) -> Result<Option<Made>, FileError> {
        let old = text.as_deref().unwrap_or_default();
        let document = parse_document(&self.file, old)?;
        let mut before = property(&document, &self.keys).cloned();
        let value = match &self.action {
            Action::Default(_) if before.is_some() => return Ok(None),
            Action::Register(value) | Action::Set(value) | Action::Default(value) => {
                Some(value.clone())
            }
            Action::Remove => None,
            Action::Append(item) => match before.take().unwrap_or(json!([])) {
                Value::Array(items) if items.contains(item) => return Ok(None),
                Value::Array(items) => Some([items, vec![item.clone()]].concat().into()),
                _ => {
                    let cause = format!("`{}` must be a list", self.keys.join("."));
                    return Err(FileError::new(&self.file, "edit", cause));
                }
            },
        };
        if value == before {
            return Ok(None);
        }
        let new = Change::new(&self.keys, value).apply(&self.file, old)?;
        let exists = |count: &usize| property(&document, &self.keys[..*count]).is_some();
        let made = Made {
            before,
            existing_keys: (1..=self.keys.len()).take_while(exists).count(),
            made_file: text.is_none(),
            way_back: WayBack::between(old, &new),
            edit: self,
        };
        *text = Some(new);
        Ok(Some(made))
    }
}

impl Made {
    /// Takes the edit out of its file's text. What the user has changed since stays.
    pub(super) fn undo(&self, text: &mut Option<String>) -> Result<(), FileError> {
        let Some(present) = text else {
            return Ok(());
        };
        let WayBack { start, end, .. } = self.way_back;
        if sha256(&*present) == self.way_back.digest && present.get(start..end).is_some() {
            present.replace_range(start..end, &self.way_back.text);
        } else {
            self.undo_by_meaning(present)?;
        }
        if self.made_file && matches!(present.trim(), "" | "{}") {
            *text = None;
        }
        Ok(())
    }

    fn undo_by_meaning(&self, text: &mut String) -> Result<(), FileError> {
        let Edit { file, keys, .. } = &self.edit;
        let document = parse_document(file, text)?;
        let value = match (&self.edit.action, property(&document, keys)) {
            (Action::Register(_), Some(_)) | (Action::Remove, None) => self.before.clone(),
            (Action::Set(ours) | Action::Default(ours), Some(present)) if present == ours => {
                self.before.clone()
            }
            (Action::Append(ours), Some(Value::Array(items))) => {
                Some(items.iter().filter(|it| *it != ours).cloned().collect())
            }
            _ => return Ok(()),
        };
        *text = Change::new(keys, value).apply(file, text)?;
        // The lists and objects that we made go too, once they are empty.
        for count in (self.existing_keys + 1..=keys.len()).rev() {
            let document = parse_document(file, text)?;
            let made = property(&document, &keys[..count]);
            if made == Some(&json!({})) || made == Some(&json!([])) {
                *text = Change::new(&keys[..count], None).apply(file, text)?;
            }
        }
        Ok(())
    }
}

impl WayBack {
    fn between(old: &str, new: &str) -> Self {
        let same = |(one, other): &(char, char)| one == other;
        let bytes = |(character, _): (char, char)| character.len_utf8();
        let start: usize = old
            .chars()
            .zip(new.chars())
            .take_while(same)
            .map(bytes)
            .sum();
        let from_ends = old[start..].chars().rev().zip(new[start..].chars().rev());
        let ending: usize = from_ends.take_while(same).map(bytes).sum();
        Self {
            digest: sha256(new),
            start,
            end: new.len() - ending,
            text: old[start..old.len() - ending].into(),
        }
    }
}

/// A file's text without our edits.
pub(super) fn without_edits(
    file: &Path,
    mut text: Option<String>,
    made: &[Made],
) -> Result<Option<String>, FileError> {
    for made in made.iter().rev().filter(|it| it.edit.file == file) {
        made.undo(&mut text)?;
    }
    Ok(text)
}
