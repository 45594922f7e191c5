//! Config files as people have them.

mod edit;
mod entry;
mod expand;
mod parse;
mod splice;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use edit::ConfigFile;
pub(crate) use entry::Settings;
pub use entry::{Origin, ServerConfig, Transport};
pub use expand::Expansion;
pub(crate) use expand::{Launch, Target};
use serde_json::{Map, Value};
use toolbind_registry::text::quoted;
use toolbind_registry::{Diagnostic, Effect, Rule};

use crate::files::{failure, read};

/// The keys that hold servers.
const WRAPPERS: [&str; 2] = ["mcpServers", "servers"];
/// Top-level keys that are never the name of a server.
const SETTINGS: [&str; 7] = [
    "permissions",
    "aliases",
    "disabledPlugins",
    "remotePlugins",
    "inputs",
    "$schema",
    "plugins",
];

/// One config file. Nothing in it is expanded, so it holds no secret that the file does not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The file.
    pub path: PathBuf,
    /// Whose file it is.
    pub origin: Origin,
    /// Its servers, usable or not, sorted by name.
    pub servers: Vec<ServerConfig>,
    /// Its `permissions`.
    pub rules: Vec<Rule>,
    /// Its `aliases`.
    pub aliases: BTreeMap<String, String>,
    /// The linked plugins and plugin folders that it switches off.
    pub disabled_plugins: Vec<String>,
    /// The whole document.
    pub document: Value,
    /// What deserves a look.
    pub diagnostics: Vec<Diagnostic>,
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["yaml", "yml"]
            .iter()
            .any(|it| extension.eq_ignore_ascii_case(it))
    })
}

fn looks_like_server(value: &Value) -> bool {
    ["command", "url", "httpUrl", "serverUrl", "type", "args"]
        .iter()
        .any(|key| value.get(key).is_some_and(|it| !it.is_object()))
}

/// Whether the servers stand at the top level, with no key around them.
fn is_bare(document: &Map<String, Value>) -> bool {
    // A manifest's `author` and `repository` have a `url` too.
    let is_manifest = document.get("name").is_some_and(Value::is_string);
    !is_manifest
        && !WRAPPERS.iter().any(|key| document.contains_key(*key))
        && document
            .iter()
            .any(|(key, value)| !SETTINGS.contains(&&**key) && looks_like_server(value))
}

impl Config {
    /// Reads a JSON or YAML file; `None` if there is none. A bad server costs only itself, but bad
    /// syntax or bad rules are an error: going on without a `deny` would not be safe.
    pub fn read(path: &Path, origin: Origin) -> Result<Option<Self>, Diagnostic> {
        let Some(text) = read(path)? else {
            return Ok(None);
        };
        let text = text.trim_start_matches('\u{feff}');
        let mut document = if is_yaml(path) {
            parse::yaml
        } else {
            parse::json
        }(path, text)?;
        // A plugin brings servers only. In its manifest, the names of our settings mean other things.
        if let Some(top) = document
            .as_object_mut()
            .filter(|_| origin == Origin::Plugin)
        {
            let is_manifest = path.ends_with("plugin.json");
            top.retain(|key, _| {
                if is_manifest {
                    key == WRAPPERS[0]
                } else {
                    !SETTINGS.contains(&&**key)
                }
            });
        }
        let empty = Map::new();
        let top = match &document {
            Value::Object(top) => top,
            Value::Null => &empty,
            _ => return Err(failure(path, "use", "expected an object with `mcpServers`")),
        };
        let invalid =
            |key: &str, shape: &str| failure(path, "use", format!("`{key}` must be {shape}"));
        let mut diagnostics = Vec::new();
        let mut warn = |message: String| {
            diagnostics.push(Diagnostic::warning("config", message).in_file(path))
        };

        let mut entries: Vec<(String, Value)> = Vec::new();
        let nested = [
            &document["plugins"]["mcp-plugin"]["servers"],
            &document["mcp"]["servers"],
        ];
        for servers in WRAPPERS.iter().map(|key| &document[*key]).chain(nested) {
            let name = |(index, entry): (usize, &Value)| {
                entry["name"]
                    .as_str()
                    .map_or(format!("unnamed-{}", index + 1), Into::into)
            };
            match servers {
                Value::Null => {}
                Value::Object(servers) => entries.extend(servers.clone()),
                Value::Array(servers) => {
                    entries.extend(servers.iter().enumerate().map(name).zip(servers.clone()))
                }
                _ => return Err(invalid("mcpServers", "an object of servers")),
            }
        }
        if is_bare(top) {
            entries.extend(top.clone().into_iter().filter(|(key, value)| {
                let is_remark = key.starts_with(['_', '$', '/']) && !value.is_object();
                !is_remark && !SETTINGS.contains(&&**key)
            }));
        } else if let Some(key) = top.keys().find(|key| {
            entries.is_empty() && !SETTINGS.contains(&&***key) && !WRAPPERS.contains(&&***key)
        }) {
            warn(format!(
                "no servers were found; they go under `mcpServers`, not {}",
                quoted(key)
            ));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, first| {
            let is_repeat = later.0 == first.0;
            is_repeat.then(|| {
                warn(format!(
                    "the server {} is there twice; the first is used",
                    quoted(&first.0)
                ))
            });
            is_repeat
        });
        let expansion = if is_yaml(path) {
            Expansion::Shell
        } else {
            Expansion::Braces
        };
        let server = |(name, written): (String, _)| ServerConfig {
            expansion,
            ..ServerConfig::new(&name, written, path, origin)
        };

        let mut rules = Vec::new();
        let permissions: BTreeMap<String, Value> =
            setting(&document["permissions"]).ok_or_else(|| invalid("permissions", "an object"))?;
        for (key, patterns) in permissions {
            let Some(effect) = [Effect::Allow, Effect::Ask, Effect::Deny]
                .into_iter()
                .find(|it| it.to_string() == key.to_lowercase())
            else {
                warn(format!(
                    "`permissions` has only `allow`, `ask` and `deny`; {} is ignored",
                    quoted(&key)
                ));
                continue;
            };
            let patterns: Vec<String> = setting(&patterns)
                .ok_or_else(|| invalid(&format!("permissions.{key}"), "a list of strings"))?;
            rules.extend(patterns.into_iter().map(|pattern| Rule {
                effect,
                pattern,
                file: Some(path.into()),
            }));
        }
        if origin == Origin::Project
            && rules
                .extract_if(.., |rule| rule.effect == Effect::Allow)
                .count()
                > 0
        {
            warn(
                "a project's rules can only tighten yours, so its `allow` rules are ignored".into(),
            );
        }
        Ok(Some(Self {
            path: path.into(),
            origin,
            servers: entries.into_iter().map(server).collect(),
            rules,
            aliases: setting(&document["aliases"])
                .ok_or_else(|| invalid("aliases", "an object of server names"))?,
            disabled_plugins: setting(&document["disabledPlugins"])
                .ok_or_else(|| invalid("disabledPlugins", "a list of names"))?,
            document,
            diagnostics,
        }))
    }
}

/// An optional setting, or `None` if it has the wrong shape.
fn setting<T: serde::de::DeserializeOwned + Default>(value: &Value) -> Option<T> {
    serde_json::from_value::<Option<T>>(value.clone())
        .ok()
        .map(Option::unwrap_or_default)
}
