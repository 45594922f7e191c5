//! What `install` has done to each host: `installs.json`. Each install undoes
//! the one before, and makes its own edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolbind_files::{FileError, Folders, VersionedFile};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::GATEWAY_NAME;

use super::edits::{Action, Edit, Made, make_all, undo_all};
use crate::config::{Change, Owner, Recipe, ServerEntry, parse_document, property};

#[derive(Default, Serialize, Deserialize)]
struct Installs {
    /// By the host's name.
    #[serde(default)]
    hosts: BTreeMap<String, Record>,
}

/// One host's install.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// In the order in which they were made.
    pub(super) edits: Vec<Made>,
    /// The projects that it covers.
    pub(super) projects: BTreeSet<PathBuf>,
}

fn file(folders: &Folders) -> VersionedFile<Installs> {
    VersionedFile::at(folders.config.join("installs.json"))
}

/// The arguments with which `install` has had the host start us. Empty if it has not.
pub fn installed_args(host: &AgentHost, folders: &Folders) -> Result<Vec<String>, FileError> {
    let record = Record::load(host, folders)?;
    let written = record.registration().map(|(_, entry)| entry);
    let entry = ServerEntry::parse(
        "",
        written.unwrap_or(&Value::Null),
        Path::new(""),
        Owner::User,
    );
    match entry.recipe() {
        Some(Recipe::Program(program)) => Ok(program.args.clone()),
        _ => Ok(Vec::new()),
    }
}

fn registration<'a>(mut edits: impl Iterator<Item = &'a Edit>) -> Option<(&'a Edit, &'a Value)> {
    edits.find_map(|edit| match &edit.action {
        Action::Register(entry) => Some((edit, entry)),
        _ => None,
    })
}

impl Record {
    pub(super) fn load(host: &AgentHost, folders: &Folders) -> Result<Self, FileError> {
        let mut hosts = file(folders).load()?.hosts;
        Ok(hosts.remove(host.name).unwrap_or_default())
    }

    fn registration(&self) -> Option<(&Edit, &Value)> {
        registration(self.edits.iter().map(|it| &it.edit))
    }

    /// The host's name for toolbind, or else the usual one.
    pub(super) fn gateway_name(&self) -> &str {
        let name = self.registration().and_then(|(edit, _)| edit.keys.last());
        name.map_or(GATEWAY_NAME, String::as_str)
    }

    /// What the user has added to our entry, such as a filter, and must not lose.
    pub(super) fn users_additions(&self) -> Result<Vec<Change>, FileError> {
        let Some((edit, written)) = self.registration() else {
            return Ok(Vec::new());
        };
        let text = toolbind_files::read(&edit.file)?.unwrap_or_default();
        let document = parse_document(&edit.file, &text)?;
        let present = property(&document, &edit.keys).and_then(Value::as_object);
        let is_our_edit = |key: &str| {
            self.edits
                .iter()
                .any(|it| it.edit.keys.get(2).is_some_and(|it| it == key))
        };
        let mut additions = Vec::new();
        for (key, value) in present.into_iter().flatten() {
            if key == "command" || key == "args" || *value == written[key] || is_our_edit(key) {
                continue;
            }
            let Value::Object(fields) = value else {
                additions.push(Change::new(&[key], Some(value.clone())));
                continue;
            };
            for (name, field) in fields
                .iter()
                .filter(|(name, it)| **it != written[key][name])
            {
                additions.push(Change::new(&[key, name], Some(field.clone())));
            }
        }
        Ok(additions)
    }
}

/// The edits that a host's files should have in place of those of `earlier`.
pub(super) struct Replacement<'a> {
    pub(super) host: &'a AgentHost,
    pub(super) earlier: &'a Record,
    pub(super) edits: Vec<Edit>,
    /// These go into our entry, and not into the record: they may hold secrets.
    pub(super) users_additions: Vec<Change>,
    pub(super) projects: BTreeSet<PathBuf>,
}

impl Replacement<'_> {
    /// Says what has changed, or would.
    pub(super) fn carry_out(
        &self,
        folders: &Folders,
        is_dry_run: bool,
    ) -> Result<Vec<String>, FileError> {
        let mut paths: Vec<&Path> = Vec::new();
        for edit in self
            .edits
            .iter()
            .chain(self.earlier.edits.iter().map(|it| &it.edit))
        {
            if !paths.contains(&&*edit.file) {
                paths.push(&edit.file);
            }
        }
        // Every file is tried before any is written.
        let mut drafts = Vec::new();
        for path in paths {
            drafts.push(self.draft(path)?);
        }
        let changes = self.describe(drafts.iter().flat_map(|it| &it.made).collect());
        if !is_dry_run {
            for draft in drafts {
                self.save(draft, folders)?;
            }
        }
        Ok(changes)
    }

    fn draft<'p>(&self, path: &'p Path) -> Result<Draft<'p>, FileError> {
        let before = toolbind_files::read(path)?;
        let mut after = before.clone();
        undo_all(path, &mut after, &self.earlier.edits)?;
        let made = make_all(path, &mut after, &self.edits)?;
        if let Some((edit, ours)) = registration(made.iter().map(|it| &it.edit))
            && let Some(text) = &mut after
        {
            for addition in &self.users_additions {
                let mut value = addition.value.clone();
                // A list of variables has both the user's and ours.
                if let Some(Value::Array(items)) = &mut value
                    && let Some(Value::Array(ours)) = property(ours, &addition.keys)
                {
                    items.retain(|it| !ours.contains(it));
                    *items = [&ours[..], items].concat();
                }
                let keys = [&edit.keys[..], &addition.keys].concat();
                *text = Change::new(&keys, value).apply(path, text)?;
            }
        }
        Ok(Draft {
            path,
            before,
            after,
            made,
        })
    }

    fn save(&self, draft: Draft, folders: &Folders) -> Result<(), FileError> {
        toolbind_files::update_or_remove(draft.path, |present| {
            if present != draft.before.as_deref() {
                let cause = "another program changed it meanwhile; close the host, and try again";
                return Err(FileError::new(draft.path, "write", cause));
            }
            Ok(draft.after)
        })?;
        file(folders).update(|installs| {
            let record = installs.hosts.entry(self.host.name.into()).or_default();
            record.edits.retain(|it| it.edit.file != draft.path);
            record.edits.extend(draft.made);
            record.projects.clone_from(&self.projects);
            installs.hosts.retain(|_, record| !record.edits.is_empty());
        })
    }

    fn describe(&self, now: Vec<&Made>) -> Vec<String> {
        let words = |Made { edit, .. }: &Made| {
            let section = edit.section.as_ref().map(|it| format!(", for {it}"));
            let place = format!("{}{}", edit.file.display(), section.unwrap_or_default());
            (!edit.purpose.is_empty()).then(|| format!("{} in {place}", edit.purpose))
        };
        let mut lines: Vec<_> = now.iter().copied().filter_map(words).collect();
        let mut undone: Vec<_> = self.earlier.edits.iter().filter_map(words).collect();
        undone.retain(|line| !lines.contains(line));
        if let (Some((_, entry)), Some(first)) =
            (registration(self.edits.iter()), lines.first_mut())
        {
            *first += &format!(": {entry}");
        }
        lines.extend(undone.iter().map(|line| format!("undo: {line}")));
        lines
    }
}

/// One file as it is, and as it should be.
struct Draft<'a> {
    path: &'a Path,
    before: Option<String>,
    after: Option<String>,
    made: Vec<Made>,
}
