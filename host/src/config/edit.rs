//! Edits to a config file. Each is atomic, and leaves every other byte as it was.

use std::path::PathBuf;

use serde_json::{Value, json};
use toolbind_files::FileError;
use toolbind_registry::text::{loose_name, quoted};

use super::document::{self, BYTE_ORDER_MARK, is_yaml};
use super::layout::{is_bare, is_reserved};
use super::splice;

/// A JSON config file to edit. It need not exist yet.
#[derive(Clone, Debug)]
pub struct ConfigFile(pub PathBuf);

/// Why an edit is not made.
#[derive(Debug, thiserror::Error)]
enum EditError {
    #[error("only JSON configs can be edited; change this one by hand")]
    NotJson,
    #[error("{} is the name of a setting", quoted(.0))]
    ReservedName(String),
    #[error("it has a server {} already; remove that one first", quoted(.0))]
    TakenName(String),
    #[error("it has no server {}", quoted(.0))]
    UnknownServer(String),
    #[error("`{}` is not inside objects, or is there twice", .0.join("."))]
    Unreachable(Vec<String>),
}

struct Change {
    /// The keys that lead to a property.
    keys: Vec<String>,
    /// Its new value, or `None` to remove it.
    value: Option<Value>,
}

impl Change {
    fn new(keys: &[&str], value: Option<Value>) -> Self {
        let keys = keys.iter().map(ToString::to_string).collect();
        Self { keys, value }
    }
}

impl ConfigFile {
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

    /// Sets any property.
    pub fn set(&self, keys: &[&str], value: Value) -> Result<(), FileError> {
        self.edit(|_| Ok(Change::new(keys, Some(value))))
    }

    fn edit(
        &self,
        plan: impl FnOnce(&Value) -> Result<Change, EditError>,
    ) -> Result<(), FileError> {
        let path = &self.0;
        let refusal = |error: EditError| FileError::new(path, "edit", error);
        if is_yaml(path) {
            return Err(refusal(EditError::NotJson));
        }
        toolbind_files::update(path, |whole| {
            let whole = whole.unwrap_or_default();
            let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
            let mark = &whole[..whole.len() - text.len()];
            let mut text = text.to_owned();
            let mut document = document::json(path, &text)?;
            if document.is_null() {
                append_empty_object(&mut text);
                document = json!({});
            }
            let change = plan(&document).map_err(refusal)?;
            // The new text must mean exactly what was planned. A key that is
            // there twice can spoil that.
            if let Some(edited) = splice::set(&text, &change.keys, change.value.as_ref())
                && let Some(planned) = changed(document, &change)
                && document::json(path, &edited).is_ok_and(|meaning| meaning == planned)
            {
                return Ok(format!("{mark}{edited}"));
            }
            Err(refusal(EditError::Unreachable(change.keys)))
        })
    }
}

/// The text may hold comments so far.
fn append_empty_object(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str("{}\n");
}

fn changed(mut document: Value, change: &Change) -> Option<Value> {
    let (last, above) = change.keys.split_last()?;
    let mut object = document.as_object_mut()?;
    for key in above {
        object = object.entry(key).or_insert(json!({})).as_object_mut()?;
    }
    match &change.value {
        Some(value) => object.insert(last.clone(), value.clone()),
        None => object.remove(last),
    };
    Some(document)
}

fn property<'a>(document: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    let mut value = document;
    for key in keys {
        value = value.get(key)?;
    }
    Some(value)
}

/// The keys that lead to a server, or to where it would go.
fn keys_of_server<'a>(document: &Value, name: &'a str) -> Vec<&'a str> {
    let places = [
        vec!["mcpServers", name],
        vec!["servers", name],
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
