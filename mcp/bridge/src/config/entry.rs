//! One server's entry, as written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use toolbind_registry::text::{glob_matches, quoted};

use super::{Expansion, setting};

/// Whose file an entry is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user's own config, or one that they named.
    User,
    /// The project's. It came with a `git clone`, so it waits for approval.
    Project,
    /// A plugin folder that the user named.
    Plugin,
}

/// How a server is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A child process.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The retired HTTP+SSE transport.
    Sse,
    /// The entry does not say.
    Unknown,
}

impl Transport {
    /// The name that `plugin list` shows.
    pub fn name(self) -> &'static str {
        ["stdio", "http", "sse", "unknown"][self as usize]
    }
}

/// A server's entry, with its placeholders unexpanded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The server's name in the registry.
    pub name: String,
    /// The entry.
    pub written: Value,
    /// The file that has it.
    pub file: PathBuf,
    /// Whose file that is.
    pub origin: Origin,
    /// The plugin that the server belongs to.
    pub package: Option<String>,
    /// What its plugin calls it, where another server has that name.
    pub original_name: Option<String>,
    /// Whether `allow` rules apply to it.
    pub takes_allow_rules: bool,
    /// Which placeholders its format has.
    pub expansion: Expansion,
    /// Path variables such as the plugin's root. A child process gets them too.
    pub variables: BTreeMap<String, String>,
}

/// The keys that do not depend on the transport.
pub(crate) struct Settings {
    pub(crate) call_time: Duration,
    pub(crate) connect_time: Duration,
    pub(crate) max_output_chars: Option<usize>,
    pub(crate) trusts_annotations: bool,
    /// A tool must be on each of these lists.
    includes: Vec<Vec<String>>,
    pub(crate) exclude: Vec<String>,
    pin: Vec<String>,
}

fn names(patterns: &[String], tool: &str) -> bool {
    patterns.iter().any(|pattern| glob_matches(pattern, tool))
}

impl Settings {
    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.includes.iter().all(|include| names(include, tool)) && !names(&self.exclude, tool)
    }

    pub(crate) fn pins(&self, tool: &str) -> bool {
        names(&self.pin, tool)
    }
}

impl ServerConfig {
    /// Takes an entry in the `mcpServers` form.
    pub fn new(name: &str, written: Value, file: &Path, origin: Origin) -> Self {
        Self {
            name: name.into(),
            written,
            file: file.into(),
            origin,
            package: None,
            original_name: None,
            takes_allow_rules: true,
            expansion: Expansion::Braces,
            variables: BTreeMap::new(),
        }
    }

    /// A key's value. Generated configs write `null` or `""` for the keys that they do not use.
    pub(crate) fn field(&self, key: &str) -> Option<&Value> {
        self.written
            .get(key)
            .filter(|value| !value.is_null() && *value != "")
    }

    pub(crate) fn url(&self) -> Option<&Value> {
        ["url", "httpUrl", "serverUrl"]
            .iter()
            .find_map(|key| self.field(key))
    }

    /// The transport that the entry declares or implies.
    pub fn transport(&self) -> Transport {
        let declared = self
            .field("type")
            .or(self.field("transport"))
            .and_then(Value::as_str);
        let declared = declared.map(|name| name.trim().to_lowercase());
        match (declared.as_deref(), self.field("command"), self.url()) {
            (Some("stdio" | "local"), ..) | (None, Some(_), None) => Transport::Stdio,
            (
                Some("http" | "streamable-http" | "streamable_http" | "streamablehttp" | "remote"),
                ..,
            )
            | (None, None, Some(_)) => Transport::Http,
            (Some("sse"), ..) => Transport::Sse,
            _ => Transport::Unknown,
        }
    }

    /// Whether the entry is switched off.
    pub fn is_disabled(&self) -> bool {
        self.written["disabled"] == true || self.written["enabled"] == false
    }

    /// The text that an approval or a lock record is tied to. Switching the entry off and on leaves it alone.
    pub fn content(&self) -> String {
        let mut entry = self.written.clone();
        entry
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, _| key != "disabled" && key != "enabled"));
        crate::files::pretty(entry)
    }

    /// Why the server cannot be used as things stand, such as an unset variable. It starts nothing.
    pub fn problem(&self) -> Option<String> {
        self.settings().and_then(|_| self.launch()).err()
    }

    /// The value of one of its `headers`, expanded. It may be a secret.
    pub fn header(&self, name: &str) -> Result<Option<String>, String> {
        Ok(match self.launch()?.target {
            super::Target::Http { mut headers, .. } => headers.remove(name),
            super::Target::Process { .. } => None,
        })
    }

    /// The first of these keys that is set.
    pub(crate) fn get<T: serde::de::DeserializeOwned>(
        &self,
        pointers: &[&str],
        shape: &str,
    ) -> Result<Option<T>, String> {
        let Some((pointer, value)) = pointers
            .iter()
            .find_map(|pointer| Some((pointer, self.written.pointer(pointer)?)))
        else {
            return Ok(None);
        };
        setting(value).ok_or_else(|| {
            format!(
                "{} must be {shape}",
                quoted(&pointer[1..].replace('/', "."))
            )
        })
    }

    /// A positive whole number, which templates and other tools also write as `"5000"` or `5000.0`.
    fn count(&self, key: &str) -> Result<Option<u32>, String> {
        let Some(value) = self.field(key) else {
            return Ok(None);
        };
        // A bare point does not count in a text: `"5.000"` is five thousand in much of the world.
        let text = value
            .as_str()
            .filter(|text| !text.contains('.') || text.contains(['e', 'E']));
        let number = value
            .as_f64()
            .or_else(|| text?.replace('_', "").parse().ok());
        match number.filter(|number| *number >= 1.0 && number.fract() == 0.0) {
            Some(number) => Ok(Some(number as u32)),
            None => Err(format!("`{key}` must be a positive whole number")),
        }
    }

    pub(crate) fn settings(&self) -> Result<Settings, String> {
        let time = |key, default| {
            Ok::<_, String>(Duration::from_millis(
                self.count(key)?.unwrap_or(default).into(),
            ))
        };
        let list = |keys: &[&str]| self.get::<Vec<String>>(keys, "a list of tool names");
        self.get::<Map>(&["/tools"], "an object with `include`, `exclude` or `pin`")
            .or_else(|error| list(&["/tools"]).map(|_| None).map_err(|_| error))?;
        let mut keys = self.written["tools"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        if let Some(key) = keys.find(|key| !["include", "exclude", "pin"].contains(&key.as_str())) {
            return Err(format!(
                "`tools` has only `include`, `exclude` and `pin`, not {}",
                quoted(key)
            ));
        }
        let lists = |keys: &[&str]| -> Result<Vec<_>, _> {
            keys.iter()
                .filter_map(|key| list(&[key]).transpose())
                .collect()
        };
        let include = if self.written["tools"].is_array() {
            "/tools"
        } else {
            "/tools/include"
        };
        self.get::<bool>(&["/disabled", "/enabled"], "true or false")?;
        // Cline's `timeout` is in seconds and Claude Code's in milliseconds; no one means less than a second.
        let loose = self
            .count("timeout")
            .ok()
            .flatten()
            .map(|time| if time < 1000 { time * 1000 } else { time });
        Ok(Settings {
            call_time: time("timeoutMs", loose.unwrap_or(30_000))?,
            connect_time: time("connectTimeoutMs", 120_000)?,
            max_output_chars: self.count("maxOutputChars")?.map(|count| count as usize),
            trusts_annotations: self
                .get(&["/trustAnnotations"], "true or false")?
                .unwrap_or(false),
            includes: lists(&[include, "/includeTools"])?,
            exclude: lists(&["/tools/exclude", "/excludeTools", "/disabledTools"])?.concat(),
            pin: list(&["/tools/pin"])?.unwrap_or_default(),
        })
    }
}

type Map = serde_json::Map<String, Value>;
