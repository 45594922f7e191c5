//! Edits to a config file. Each is atomic, and leaves every other byte as it was.

use std::fmt;
use std::path::PathBuf;

use serde_json::Value;
use toolbind_files::FileError;
use toolbind_reference::hosts::Format;
use toolbind_registry::Effect;
use toolbind_registry::text::{loose_name, quoted};

use super::change::{Change, property};
use super::dialect::format_of;
use super::document::{self, is_toml, is_yaml};
use super::entry::Owner;
use super::file::Config;
use super::layout::{SECTIONS, is_bare, is_reserved};

/// A JSON config file to edit. It need not exist yet.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    /// The file.
    pub path: PathBuf,
    /// The project or the config in whose section the edits are made, if any.
    pub section: Option<PathBuf>,
}

/// Why an edit is not made.
#[derive(Debug, thiserror::Error)]
enum EditError {
    #[error("only JSON configs can be edited; change this one by hand")]
    NotJson,
    #[error("it is in opencode's format; change it by hand")]
    Foreign,
    #[error("{} is the name of a setting", quoted(.0))]
    ReservedName(String),
    #[error("it has a server {} already; remove that one first", quoted(.0))]
    TakenName(String),
    #[error("it has no server {}", quoted(.0))]
    UnknownServer(String),
    #[error("it has no such rule {}; `rule list` shows where each stands", quoted(.0))]
    UnknownRule(String),
}

impl ConfigFile {
    /// The file as a whole.
    pub fn at(path: PathBuf) -> Self {
        Self {
            path,
            section: None,
        }
    }

    /// What the file, or its section, says now.
    pub fn read(&self) -> Result<Option<Config>, FileError> {
        match (Config::read(&self.path, Owner::User)?, &self.section) {
            (Some(whole), Some(section)) => Ok(whole.sections(|key| key == section)?.pop()),
            (whole, _) => Ok(whole),
        }
    }

    /// Adds a server. A name that is taken is an error.
    pub fn add(&self, name: &str, entry: Value) -> Result<(), FileError> {
        self.edit(|document| {
            let keys = keys_of_server(document, name);
            if keys.len() == 1 && is_reserved(name) {
                Err(EditError::ReservedName(name.into()))
            } else if property(document, &keys).is_some() {
                Err(EditError::TakenName(name.into()))
            } else {
                Ok(Change::new(&keys, Some(entry)))
            }
        })
    }

    /// Removes a server.
    pub fn remove(&self, name: &str) -> Result<(), FileError> {
        self.edit(|document| {
            let (keys, _) = find_server(document, name)?;
            Ok(Change::new(&keys, None))
        })
    }

    /// Switches a server on or off.
    pub fn set_server_enabled(&self, name: &str, enabled: bool) -> Result<(), FileError> {
        let switch = |document: &Value| {
            let (mut keys, entry) = find_server(document, name)?;
            if entry.get("enabled").is_some() && entry["disabled"] != true {
                keys.push("enabled");
                return Ok(Change::new(&keys, Some(enabled.into())));
            }
            keys.push("disabled");
            let value = if enabled { None } else { Some(true.into()) };
            Ok(Change::new(&keys, value))
        };
        // An entry can be off by both keys. Otherwise the second pass changes nothing.
        self.edit(switch)?;
        self.edit(switch)
    }

    /// Switches a linked plugin or a plugin folder on or off.
    pub fn set_plugin_enabled(&self, name: &str, enabled: bool) -> Result<(), FileError> {
        self.edit(|document| {
            let listed = document["disabledPlugins"].as_array();
            let mut names = listed.cloned().unwrap_or_default();
            if enabled {
                names.retain(|listed| listed.as_str().map(loose_name) != Some(loose_name(name)));
            } else if !names.contains(&name.into()) {
                names.push(name.into());
            }
            let value = (!names.is_empty()).then_some(names.into());
            Ok(Change::new(&["disabledPlugins"], value))
        })
    }

    /// Sets one key of a server's entry.
    pub(crate) fn set_of_server(
        &self,
        name: &str,
        key: &str,
        value: Value,
    ) -> Result<(), FileError> {
        self.edit(|document| {
            let (keys, _) = find_server(document, name)?;
            Ok(Change::new(&[&keys[..], &[key]].concat(), Some(value)))
        })
    }

    /// Sets any property.
    pub fn set(&self, keys: &[&str], value: Value) -> Result<(), FileError> {
        self.edit(|_| Ok(Change::new(keys, Some(value))))
    }

    /// Adds a rule, unless it is there. Says whether it was new.
    pub fn add_rule(&self, effect: Effect, pattern: &str) -> Result<bool, FileError> {
        let mut is_new = false;
        self.edit(|document| {
            let effect = effect.name();
            let listed = document["permissions"][effect].as_array();
            let mut patterns = listed.cloned().unwrap_or_default();
            is_new = !patterns.contains(&pattern.into());
            if is_new {
                patterns.push(pattern.into());
            }
            Ok(Change::new(&["permissions", effect], Some(patterns.into())))
        })?;
        Ok(is_new)
    }

    /// Takes out a rule that is written just so.
    pub fn remove_rule(&self, effect: Effect, pattern: &str) -> Result<(), FileError> {
        self.edit(|document| {
            let effect = effect.name();
            let listed = document["permissions"][effect].as_array();
            let mut patterns = listed.cloned().unwrap_or_default();
            if !patterns.contains(&pattern.into()) {
                return Err(EditError::UnknownRule(pattern.into()));
            }
            patterns.retain(|it| it != pattern);
            Ok(Change::new(&["permissions", effect], Some(patterns.into())))
        })
    }

    fn edit(
        &self,
        plan: impl FnOnce(&Value) -> Result<Change, EditError>,
    ) -> Result<(), FileError> {
        let path = &self.path;
        let refusal = |error: EditError| FileError::new(path, "edit", error);
        if is_yaml(path) || is_toml(path) {
            return Err(refusal(EditError::NotJson));
        }
        let mut above = Vec::new();
        if let Some(section) = &self.section {
            above = vec![SECTIONS.into(), section.to_string_lossy().into_owned()];
        }
        toolbind_files::update(path, |text| {
            let text = text.unwrap_or_default();
            let document = document::parse(path, text)?;
            if format_of(path, &document) == Some(Format::Opencode) {
                return Err(refusal(EditError::Foreign));
            }
            let part = property(&document, &above).unwrap_or(&Value::Null);
            let mut change = plan(part).map_err(refusal)?;
            change.keys = [above, change.keys].concat();
            change.apply(path, text)
        })
    }
}

impl fmt::Display for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        match &self.section {
            Some(section) => write!(f, ", for {}", section.display()),
            None => Ok(()),
        }
    }
}

/// The keys that lead to a server, or to where it would go.
fn keys_of_server<'a>(document: &Value, name: &'a str) -> Vec<&'a str> {
    let places = [
        vec!["mcpServers", name],
        vec!["servers", name],
        vec!["context_servers", name],
        vec!["mcp", "servers", name],
    ];
    let exists = |keys: &[&str]| property(document, keys).is_some();
    if let Some(keys) = places.iter().find(|keys| exists(keys)) {
        return keys.clone();
    }
    if let Some(keys) = places.iter().find(|keys| exists(&keys[..keys.len() - 1])) {
        return keys.clone();
    }
    if document.as_object().is_some_and(is_bare) {
        vec![name]
    } else if document.get("inputs").is_some() {
        // That marks a file of VS Code's.
        vec!["servers", name]
    } else {
        vec!["mcpServers", name]
    }
}

fn find_server<'a, 'b>(
    document: &'a Value,
    name: &'b str,
) -> Result<(Vec<&'b str>, &'a Value), EditError> {
    let keys = keys_of_server(document, name);
    let is_setting = keys.len() == 1 && is_reserved(name);
    match property(document, &keys) {
        Some(entry) if !is_setting => Ok((keys, entry)),
        _ => Err(EditError::UnknownServer(name.into())),
    }
}
