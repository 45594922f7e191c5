//! Edits to a config file. Each is atomic, and leaves every other byte as it was.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolbind_registry::Diagnostic;
use toolbind_registry::text::quoted;

use super::{SETTINGS, WRAPPERS, is_bare, is_yaml, parse, splice};
use crate::files::failure;
use crate::update_file;

/// A JSON config file to edit. It need not exist yet.
#[derive(Clone, Debug)]
pub struct ConfigFile(pub PathBuf);

/// The keys that lead to a property, and its new value or `None` to remove it.
type Change = (Vec<String>, Option<Value>);

/// The keys that lead to a server, whether or not it is there, and its entry if it is.
fn locate<'a>(document: &'a Value, name: &str) -> (Vec<String>, Option<&'a Value>) {
    let places = [&WRAPPERS[..1], &WRAPPERS[1..], &["mcp", "servers"]];
    let at = |keys: &[&str]| {
        keys.iter()
            .try_fold(document, |object, key| object.get(key))
    };
    let holding = places
        .into_iter()
        .find(|keys| at(keys).is_some_and(|it| it.get(name).is_some()));
    let wrapper = match holding.or(places.into_iter().find(|keys| at(keys).is_some())) {
        Some(wrapper) => wrapper,
        None if document.as_object().is_some_and(is_bare) => {
            return (
                vec![name.into()],
                document.get(name).filter(|_| !SETTINGS.contains(&name)),
            );
        }
        // `inputs` marks a file of VS Code's.
        None => places[usize::from(document.get("inputs").is_some())],
    };
    let keys = wrapper
        .iter()
        .copied()
        .chain([name])
        .map(String::from)
        .collect();
    (keys, at(wrapper).and_then(|servers| servers.get(name)))
}

impl ConfigFile {
    /// Adds a server. A name that is taken is an error.
    pub fn add(&self, name: &str, entry: Value) -> Result<(), Diagnostic> {
        self.edit(|document| match locate(document, name) {
            (keys, None)
                if keys.len() == 1 && (SETTINGS.contains(&name) || WRAPPERS.contains(&name)) =>
            {
                Err(format!("{} is the name of a setting", quoted(name)))
            }
            (keys, None) => Ok((keys, Some(entry))),
            _ => Err(format!(
                "it has a server {} already; remove that one first",
                quoted(name)
            )),
        })
    }

    /// Removes a server.
    pub fn remove(&self, name: &str) -> Result<(), Diagnostic> {
        self.edit(|document| match locate(document, name) {
            (keys, Some(_)) => Ok((keys, None)),
            _ => Err(format!("it has no server {}", quoted(name))),
        })
    }

    /// Switches a server on or off.
    pub fn set_server_enabled(&self, name: &str, enabled: bool) -> Result<(), Diagnostic> {
        let switch = |document: &Value| {
            let (mut keys, entry) = locate(document, name);
            let entry = entry.ok_or_else(|| format!("it has no server {}", quoted(name)))?;
            let uses_enabled = entry.get("enabled").is_some() && entry["disabled"] != true;
            keys.push(if uses_enabled { "enabled" } else { "disabled" }.into());
            Ok((
                keys,
                if uses_enabled {
                    Some(enabled.into())
                } else {
                    (!enabled).then_some(true.into())
                },
            ))
        };
        // An entry can be off by both keys; otherwise the second pass changes nothing.
        self.edit(switch).and_then(|()| self.edit(switch))
    }

    /// Switches a linked plugin or a plugin folder on or off.
    pub fn set_plugin_enabled(&self, name: &str, enabled: bool) -> Result<(), Diagnostic> {
        self.edit(|document| {
            let mut names = document["disabledPlugins"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            names.retain(|listed| !enabled || listed != name);
            names.extend((!enabled && !names.contains(&name.into())).then(|| name.into()));
            Ok((
                vec!["disabledPlugins".into()],
                (!names.is_empty()).then_some(names.into()),
            ))
        })
    }

    /// Sets any property.
    pub fn set(&self, keys: &[&str], value: Value) -> Result<(), Diagnostic> {
        self.edit(|_| Ok((keys.iter().map(|key| (*key).into()).collect(), Some(value))))
    }

    fn edit(&self, plan: impl FnOnce(&Value) -> Result<Change, String>) -> Result<(), Diagnostic> {
        let path: &Path = &self.0;
        if is_yaml(path) {
            return Err(failure(
                path,
                "edit",
                "only JSON configs can be edited; change this one by hand",
            ));
        }
        update_file(path, |text| {
            let whole = text.unwrap_or_default();
            let (mark, mut text) = whole
                .strip_prefix('\u{feff}')
                .map_or(("", whole.to_owned()), |text| ("\u{feff}", text.into()));
            let mut document = parse::json(path, &text)?;
            if document.is_null() {
                text += if text.is_empty() || text.ends_with('\n') {
                    "{}\n"
                } else {
                    "\n{}\n"
                };
                document = json!({});
            }
            let (keys, value) = plan(&document).map_err(|cause| failure(path, "edit", cause))?;
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            let edited = splice::set(&text, &keys, value.as_ref());
            // The new text must mean exactly what was planned; a key that is there twice can spoil that.
            let planned = apply(&mut document, &keys, value).map(|()| document);
            let edited = edited
                .filter(|edited| parse::json(path, edited).ok() == planned && planned.is_some());
            let unsafe_edit = || {
                failure(
                    path,
                    "edit",
                    format!(
                        "`{}` is not inside objects, or is there twice",
                        keys.join(".")
                    ),
                )
            };
            Ok(mark.to_owned() + &edited.ok_or_else(unsafe_edit)?)
        })
    }
}

fn apply(document: &mut Value, keys: &[&str], value: Option<Value>) -> Option<()> {
    let (last, above) = keys.split_last()?;
    let object = above
        .iter()
        .try_fold(document.as_object_mut()?, |object, key| {
            object.entry(*key).or_insert(json!({})).as_object_mut()
        })?;
    match value {
        Some(value) => object.insert((*last).into(), value),
        None => object.remove(*last),
    };
    Some(())
}
