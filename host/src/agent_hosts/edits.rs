//! Edits to another program's files, each with what it takes to undo it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolbind_files::{FileError, sha256};

use crate::config::{Change, SECTIONS, parse_document, property, rewrite_sections};

/// One thing that a host's file should say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Edit {
    pub(super) file: PathBuf,
    /// The project in whose section the keys start. Only that part of the file is then
    /// parsed for it, and the whole may have megabytes.
    pub(super) section: Option<String>,
    pub(super) keys: Vec<String>,
    pub(super) action: Action,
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

/// Makes those of the edits that are for this file. `None` stands for no file.
pub(super) fn make_all(
    path: &Path,
    text: &mut Option<String>,
    edits: &[Edit],
) -> Result<Vec<Made>, FileError> {
    let mut whole = Vec::new();
    let mut by_section: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for edit in edits.iter().filter(|it| it.file == path) {
        match &edit.section {
            Some(section) => by_section.entry(section).or_default().push(edit),
            None => whole.push(edit.clone()),
        }
    }
    if !by_section.is_empty() {
        let document = parse_document(path, text.as_deref().unwrap_or_default())?;
        for section in by_section
            .keys()
            .filter(|it| document[SECTIONS].get(it).is_none())
        {
            let action = Action::Default(json!({}));
            whole.push(Edit::new(path, &[SECTIONS, section], action, String::new()));
        }
    }
    let mut made = Vec::new();
    for edit in whole {
        made.extend(edit.make(text)?);
    }
    if let Some(text) = text
        && !by_section.is_empty()
    {
        *text = rewrite_sections(text, |section, part| {
            let mut part = Some(part.to_owned());
            for edit in by_section.remove(section).unwrap_or_default() {
                made.extend(edit.clone().make(&mut part)?);
            }
            Ok(part.unwrap_or_default())
        })?;
    }
    Ok(made)
}

/// Takes those edits out again. What the user has changed since stays.
pub(super) fn undo_all(
    path: &Path,
    text: &mut Option<String>,
    made: &[Made],
) -> Result<(), FileError> {
    let mut by_section: BTreeMap<Option<&str>, Vec<&Made>> = BTreeMap::new();
    for made in made.iter().rev().filter(|it| it.edit.file == path) {
        by_section
            .entry(made.edit.section.as_deref())
            .or_default()
            .push(made);
    }
    let whole = by_section.remove(&None).unwrap_or_default();
    if let Some(text) = text
        && !by_section.is_empty()
    {
        *text = rewrite_sections(text, |section, part| {
            let mut part = Some(part.to_owned());
            for made in by_section.get(&Some(section)).into_iter().flatten() {
                made.undo(&mut part)?;
            }
            Ok(part.unwrap_or_default())
        })?;
    }
    for made in whole {
        made.undo(text)?;
    }
    Ok(())
}

impl Edit {
    pub(super) fn new(file: &Path, keys: &[&str], action: Action, purpose: String) -> Self {
        Self {
            file: file.into(),
            section: None,
            keys: keys.iter().map(ToString::to_string).collect(),
            action,
            purpose,
        }
    }

    /// Gives `None` if the text says so already.
    fn make(self, text: &mut Option<String>) -> Result<Option<Made>, FileError> {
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
    fn undo(&self, text: &mut Option<String>) -> Result<(), FileError> {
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
