//! One config file: its servers, rules and aliases.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toolbind_files::FileError;
use toolbind_reference::hosts::Format;
use toolbind_registry::text::{loose_name, quoted, underscored};
use toolbind_registry::{Code, Diagnostic, Effect, Rule};

use super::dialect::{self, LeftOut};
use super::document::{self, is_yaml};
use super::entry::{Owner, ServerEntry};
use super::expand::Expansion;
use super::fields::optional;
use super::keys::ignored_keys;
use super::layout::{SECTIONS, SETTINGS, is_reserved, looks_like_server, written_servers};
use super::restrictions::Restrictions;
use crate::plugin_folder::AGENT_PLUGINS_MANIFEST;

/// One config file, with its placeholders unexpanded.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The file.
    pub path: PathBuf,
    /// Whose file it is.
    pub owner: Owner,
    /// Its servers, usable or not, sorted by name.
    pub servers: Vec<ServerEntry>,
    /// Its `permissions`.
    pub rules: Vec<Rule>,
    /// Its `aliases`.
    pub aliases: BTreeMap<String, String>,
    /// The linked plugins and plugin folders that it switches off.
    pub disabled_plugins: Vec<String>,
    /// Its `remotePlugins`, which the host's end of those reads.
    #[doc(hidden)]
    pub remote_plugins: Option<Map<String, Value>>,
    /// What deserves a look.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether it holds nothing, not even `{}`.
    pub(crate) is_blank: bool,
    /// Whether only what it forbids counts.
    pub(crate) only_restricts: bool,
    /// The project's folder, or the named config, if this is the file's section for that.
    pub section: Option<PathBuf>,
    /// Its `callLog`.
    #[doc(hidden)]
    pub call_logging: Option<CallLogging>,
    /// What another host's file says that could not be carried exactly.
    pub(crate) left_out: LeftOut,
    format: Option<Format>,
    restrictions: Restrictions,
    /// As written. Only those that are used are read.
    sections: Map<String, Value>,
}

/// What the log of calls holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallLogging {
    /// Nothing.
    Off,
    /// Each call, without its arguments.
    #[default]
    Calls,
    /// Its arguments too.
    Arguments,
}

impl Config {
    /// Reads a JSON, YAML or TOML file, or gives `None` if there is none.
    ///
    /// A bad server leaves the others usable. Bad syntax or bad rules are an
    /// error, because going on without a `deny` would not be safe.
    #[doc(hidden)]
    pub fn read(path: &Path, owner: Owner) -> Result<Option<Self>, FileError> {
        let Some(document) = document::read(path)? else {
            return Ok(None);
        };
        Self::from_document(path, document, owner).map(Some)
    }

    pub(super) fn from_document(
        path: &Path,
        document: Value,
        owner: Owner,
    ) -> Result<Self, FileError> {
        let format = match owner {
            Owner::Plugin => Some(Format::Claude),
            Owner::User | Owner::Project => dialect::format_of(path, &document),
        };
        Self::in_format(path, document, owner, format)
    }

    /// `format` is `None` for a file of no known host.
    pub(crate) fn in_format(
        path: &Path,
        mut document: Value,
        owner: Owner,
        format: Option<Format>,
    ) -> Result<Self, FileError> {
        let mut left_out = LeftOut::default();
        match &mut document {
            Value::Object(top) if owner == Owner::Plugin => keep_plugins_keys(top, path),
            Value::Object(_) => left_out = dialect::to_native(&mut document, path, format),
            Value::Null => {}
            _ => {
                let cause = "expected an object with `mcpServers`";
                return Err(FileError::new(path, "use", cause));
            }
        }
        let restrictions =
            Restrictions::of(&document).map_err(|error| FileError::new(path, "use", error))?;
        let mut config = Self {
            path: path.into(),
            owner,
            servers: Vec::new(),
            rules: Vec::new(),
            aliases: BTreeMap::new(),
            disabled_plugins: Vec::new(),
            remote_plugins: document["remotePlugins"].as_object().cloned(),
            diagnostics: Vec::new(),
            is_blank: document.is_null(),
            only_restricts: false,
            section: None,
            call_logging: None,
            left_out,
            format,
            restrictions,
            sections: Map::new(),
        };
        config.read_servers(&document)?;
        config.take_rules();
        if owner == Owner::User {
            config.call_logging =
                config.setting(&document, "callLog", "`off`, `calls` or `arguments`")?;
            config.sections = sections_of(&document).cloned().unwrap_or_default();
        }
        config.aliases = config.setting(&document, "aliases", "an object of server names")?;
        config.disabled_plugins =
            config.setting(&document, "disabledPlugins", "a list of names")?;
        Ok(config)
    }

    /// Reads the sections for the projects, or the named configs, that `is_wanted`.
    pub(crate) fn sections(
        &self,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Self>, FileError> {
        let mut sections = Vec::new();
        for (key, document) in &self.sections {
            if !is_wanted(Path::new(key)) {
                continue;
            }
            let mut section =
                Self::in_format(&self.path, document.clone(), self.owner, self.format)?;
            section.section = Some(key.into());
            section.remote_plugins = None;
            for entry in &mut section.servers {
                entry.section = Some(key.into());
            }
            sections.push(section);
        }
        Ok(sections)
    }

    /// Whether its list of forbidden servers has this one.
    pub(crate) fn forbids(&self, entry: &ServerEntry) -> bool {
        self.restrictions.forbids(&entry.name, entry.recipe())
    }

    /// Whether its lists of servers leave out this one, of whichever file.
    pub(crate) fn switches_off(&self, entry: &ServerEntry) -> bool {
        self.restrictions.list_off(&entry.name, entry.recipe())
    }

    fn read_servers(&mut self, document: &Value) -> Result<(), FileError> {
        let Some(mut written) = written_servers(document) else {
            return Err(self.wrong_shape("mcpServers", "an object of servers"));
        };
        if written.is_empty()
            && self.owner != Owner::Plugin
            && sections_of(document).is_none_or(Map::is_empty)
            && document.get("mcpServers").is_none()
            && let Value::Object(top) = document
            && let Some(key) = top.keys().find(|key| !is_reserved(key) && *key != SECTIONS)
        {
            let key = quoted(key);
            self.warn(&format!(
                "no servers were found; they go under `mcpServers`, not {key}"
            ));
        }
        written.sort_by(|(one, _), (other, _)| one.cmp(other));
        for (name, fields) in written {
            if self.servers.last().is_some_and(|last| last.name == name) {
                let name = quoted(&name);
                self.warn(&format!(
                    "the server {name} is there twice; the first is used"
                ));
                continue;
            }
            let mut entry =
                ServerEntry::in_format(&name, fields, &self.path, self.owner, self.format);
            if is_yaml(&self.path) {
                entry.placeholders.expansion = Expansion::Shell;
            }
            entry.is_disabled |= self.restrictions.is_all_off || self.switches_off(&entry);
            let mut ignored = ignored_keys(entry.native());
            ignored.extend(dialect::timeout_warning(fields, self.format));
            if !entry.is_disabled && !ignored.is_empty() {
                let name = quoted(&name);
                self.warn(&format!("in the server {name}, {}", ignored.join("; ")));
            }
            self.servers.push(entry);
        }
        Ok(())
    }

    fn take_rules(&mut self) {
        for key in std::mem::take(&mut self.restrictions.ignored) {
            let key = quoted(&key);
            self.warn(&format!(
                "`permissions` has only `allow`, `ask` and `deny`; {key} is ignored"
            ));
        }
        for rule in std::mem::take(&mut self.restrictions.rules) {
            self.rules.push(rule.in_file(&self.path));
        }
    }

    pub(crate) fn restricts(&self) -> bool {
        let has_rule = self.rules.iter().any(|rule| rule.effect != Effect::Allow);
        has_rule || !self.disabled_plugins.is_empty() || !self.sections.is_empty()
    }

    /// Whether its `disabledPlugins` has this name, in any case.
    pub(crate) fn disables(&self, name: &str) -> bool {
        let loose = loose_name(name);
        self.disabled_plugins
            .iter()
            .any(|it| loose_name(it) == loose)
    }

    /// The names of its servers, and of its remote plugins' servers.
    pub(crate) fn server_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.servers.iter().map(|it| it.name.clone()).collect();
        for (id, entry) in self.remote_plugins.iter().flatten() {
            names.push(
                entry["server"]
                    .as_str()
                    .map_or_else(|| underscored(id), Into::into),
            );
        }
        names
    }

    fn setting<T>(&self, document: &Value, key: &str, shape: &str) -> Result<T, FileError>
    where
        T: DeserializeOwned + Default,
    {
        match optional(&document[key]) {
            Ok(setting) => Ok(setting.unwrap_or_default()),
            Err(_) => Err(self.wrong_shape(key, shape)),
        }
    }

    fn wrong_shape(&self, key: &str, shape: &str) -> FileError {
        FileError::new(&self.path, "use", format!("`{key}` must be {shape}"))
    }

    pub(crate) fn warn(&mut self, message: &str) {
        let warning = Diagnostic::warning(Code::Config, message);
        self.diagnostics.push(warning.in_file(&self.path));
    }
}

fn sections_of(document: &Value) -> Option<&Map<String, Value>> {
    match &document[SECTIONS] {
        Value::Object(sections) if !looks_like_server(&document[SECTIONS]) => Some(sections),
        _ => None,
    }
}

/// A plugin brings servers, and may restrict. In its manifest, the names of our
/// settings mean other things.
fn keep_plugins_keys(top: &mut Map<String, Value>, path: &Path) {
    if path.ends_with(AGENT_PLUGINS_MANIFEST) {
        top.retain(|key, _| key == "mcpServers");
    } else {
        top.retain(|key, _| key == "permissions" || !SETTINGS.contains(&key.as_str()));
    }
}

/// It leaves out `remotePlugins`, where a secret may stand in plain text.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("path", &self.path)
            .field("owner", &self.owner)
            .field("servers", &self.servers)
            .field("rules", &self.rules)
            .field("aliases", &self.aliases)
            .finish_non_exhaustive()
    }
}
