//! How an entry reaches its server, with the placeholders still in it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::entry_error::EntryError;
use super::fields::Fields;

/// How a server is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// A child process.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// The older HTTP+SSE transport.
    Sse,
    /// The entry does not say.
    Unknown,
}

impl Transport {
    /// The name that `plugin list` shows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
            Self::Unknown => "unknown",
        }
    }

    pub(super) fn of(fields: Fields) -> Self {
        let declared = fields.filled("type").or(fields.filled("transport"));
        if let Some(Value::String(name)) = declared {
            return Self::named(&name.trim().to_lowercase());
        }
        match (fields.filled("command"), url(fields)) {
            (Some(_), None) => Self::Stdio,
            (None, Some(_)) => Self::Http,
            _ => Self::Unknown,
        }
    }

    fn named(name: &str) -> Self {
        match name {
            "stdio" | "local" => Self::Stdio,
            "http" | "remote" => Self::Http,
            "streamable-http" | "streamable_http" | "streamablehttp" => Self::Http,
            "sse" => Self::Sse,
            _ => Self::Unknown,
        }
    }
}

pub(crate) enum Recipe {
    Program(ProgramRecipe),
    Endpoint(EndpointRecipe),
}

pub(crate) struct ProgramRecipe {
    pub(super) command: String,
    pub(crate) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: Option<String>,
    pub(super) inherits_secrets: bool,
    pub(super) env_file: Option<String>,
    /// The names of the variables that it gets if they are set.
    pub(super) passed: Vec<String>,
}

pub(crate) struct EndpointRecipe {
    pub(crate) url: String,
    pub(super) headers: BTreeMap<String, String>,
    /// A shell command that prints more headers.
    pub(super) headers_helper: Option<ProgramRecipe>,
    pub(super) prefers_sse: bool,
    pub(super) oauth: BTreeMap<String, String>,
}

impl ProgramRecipe {
    /// The words that may name a variable which it needs, also as `docker run -e NAME`
    /// and `sh -c` use one.
    pub(super) fn named_words(&self) -> BTreeSet<&str> {
        let texts = self.args.iter().chain(self.env.keys()).chain(&self.passed);
        let is_mark = |it: char| !it.is_alphanumeric() && it != '_';
        texts.flat_map(|text| text.split(is_mark)).collect()
    }
}

impl Recipe {
    pub(super) fn parse(fields: Fields) -> Result<Self, EntryError> {
        if !fields.0.is_object() {
            return Err(EntryError::NotAnObject);
        }
        match (Transport::of(fields), fields.filled("command"), url(fields)) {
            (_, Some(_), Some(_)) => Err(EntryError::TwoTargets),
            (Transport::Stdio, Some(command), _) => program(fields, command).map(Self::Program),
            (Transport::Stdio, None, _) => Err(EntryError::Missing("command")),
            (Transport::Http | Transport::Sse, _, Some(url)) => {
                endpoint(fields, url).map(Self::Endpoint)
            }
            (Transport::Http | Transport::Sse, _, None) => Err(EntryError::Missing("url")),
            (Transport::Unknown, None, None) => Err(EntryError::NoTarget),
            (Transport::Unknown, _, _) => Err(EntryError::UnknownTransport),
        }
    }
}

fn url(fields: Fields<'_>) -> Option<&Value> {
    ["url", "httpUrl", "serverUrl"]
        .iter()
        .find_map(|key| fields.filled(key))
}

/// A program with no arguments, and the entry's choice of the user's variables.
fn bare_program(fields: Fields, command: String) -> Result<ProgramRecipe, EntryError> {
    let mut recipe = ProgramRecipe {
        command,
        args: Vec::new(),
        env: BTreeMap::new(),
        cwd: None,
        inherits_secrets: fields.flag("inheritEnv")?.unwrap_or(false),
        env_file: None,
        passed: Vec::new(),
    };
    let passed: Option<Vec<Value>> = fields.get("env_vars", "be a list")?;
    for variable in passed.unwrap_or_default() {
        let name = variable.get("name").unwrap_or(&variable);
        recipe.passed.push(text("env_vars", name)?);
    }
    Ok(recipe)
}

fn program(fields: Fields, command: &Value) -> Result<ProgramRecipe, EntryError> {
    let mut recipe = bare_program(fields, text("command", command)?)?;
    if let Some(file) = fields.filled("envFile") {
        recipe.env_file = Some(text("envFile", file)?);
    }
    let args: Option<Vec<Value>> = fields.get("args", "be a list")?;
    for arg in args.unwrap_or_default() {
        recipe.args.push(text("args", &arg)?);
    }
    for (name, value) in object(fields, "env")? {
        if !value.is_null() {
            recipe.env.insert(name, text("env", &value)?);
        }
    }
    if let Some(cwd) = fields.filled("cwd") {
        recipe.cwd = Some(text("cwd", cwd)?);
    }
    Ok(recipe)
}

fn endpoint(fields: Fields, url: &Value) -> Result<EndpointRecipe, EntryError> {
    let mut recipe = EndpointRecipe {
        url: text("url", url)?,
        headers: BTreeMap::new(),
        headers_helper: None,
        prefers_sse: Transport::of(fields) == Transport::Sse,
        oauth: BTreeMap::new(),
    };
    if let Some(script) = fields.filled("headersHelper") {
        let [shell, flag] = if cfg!(windows) {
            ["cmd", "/C"]
        } else {
            ["sh", "-c"]
        };
        let mut helper = bare_program(fields, shell.into())?;
        helper.args = vec![flag.into(), text("headersHelper", script)?];
        recipe.headers_helper = Some(helper);
    }
    for (name, value) in object(fields, "headers")? {
        recipe.headers.insert(name, text("headers", &value)?);
    }
    for (name, value) in object(fields, "oauth")? {
        if name == "scope" || name == "scopes" {
            recipe.oauth.insert(name, scopes(&value)?);
        } else if !value.is_array() {
            recipe.oauth.insert(name, text("oauth", &value)?);
        }
    }
    Ok(recipe)
}

/// A text or a list, as one text with blanks.
fn scopes(value: &Value) -> Result<String, EntryError> {
    let mut scopes = Vec::new();
    for scope in value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
    {
        scopes.push(text("oauth", scope)?);
    }
    Ok(scopes.join(" "))
}

fn object(fields: Fields, key: &'static str) -> Result<BTreeMap<String, Value>, EntryError> {
    Ok(fields.get(key, "be an object")?.unwrap_or_default())
}

/// People write a port or a flag without quotes.
fn text(key: &'static str, value: &Value) -> Result<String, EntryError> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(EntryError::wrong(key, "hold text")),
    }
}
