//! What Agent Plugins 1.0 demands of an `mcp.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Map, Value};
use toolbind_files::FileError;
use toolbind_registry::text::{is_loopback, quoted};
use toolbind_registry::{Code, Diagnostic};
use url::Url;

use super::confinement::{COMMAND_RULE, CWD_RULE, confined_command, confined_cwd};
use super::document::BYTE_ORDER_MARK;
use super::entry::Owner;
use super::file::Config;
use crate::plugin_folder::{SERVERS_SCHEMA, is_text_list};

const PROGRAM_KEYS: [&str; 5] = ["type", "command", "args", "env", "cwd"];
const ENDPOINT_KEYS: [&str; 3] = ["type", "url", "headers"];

/// A fault at the top costs all the servers, and one in an entry only that server.
pub(crate) fn read_agent_plugin(
    file: &Path,
    paths: &BTreeMap<String, String>,
) -> Result<Config, FileError> {
    let text = toolbind_files::read(file)?.unwrap_or_default();
    let mut document: Value = serde_json::from_str(text.trim_start_matches(BYTE_ORDER_MARK))
        .map_err(|error| FileError::new(file, "parse", error))?;
    let servers = servers_of(&mut document).map_err(|faults| {
        let cause = format!("it breaks Agent Plugins 1.0: {}", faults.join("; "));
        FileError::new(file, "use", cause)
    })?;
    let mut errors = Vec::new();
    for (name, entry) in std::mem::take(servers) {
        let faults = faults_of(&entry, paths);
        if faults.is_empty() {
            servers.insert(name, entry);
            continue;
        }
        let message = format!(
            "the server {} is left out, since it breaks Agent Plugins 1.0: {}",
            quoted(&name),
            faults.join("; ")
        );
        errors.push(Diagnostic::error(Code::PluginSpec, message).in_file(file));
    }
    let mut config = Config::from_document(file, document, Owner::Plugin)?;
    config.diagnostics.extend(errors);
    Ok(config)
}

fn servers_of(document: &mut Value) -> Result<&mut Map<String, Value>, Vec<String>> {
    let mut faults = unknown_keys(document, &["$schema", "mcpServers"]);
    if document["$schema"] != SERVERS_SCHEMA {
        faults.push(format!("`$schema` must be `{SERVERS_SCHEMA}`"));
    }
    match document.get_mut("mcpServers") {
        Some(Value::Object(servers)) if faults.is_empty() => return Ok(servers),
        Some(Value::Object(_)) => {}
        _ => faults.push("`mcpServers` must be an object".into()),
    }
    Err(faults)
}

/// No fault quotes a value, which may be a secret.
fn faults_of(entry: &Value, paths: &BTreeMap<String, String>) -> Vec<String> {
    match entry["type"].as_str() {
        Some("stdio") => program_faults(entry, paths),
        Some("streamable-http" | "sse") => endpoint_faults(entry),
        _ => vec!["`type` must be `stdio`, `streamable-http` or `sse`".into()],
    }
}

fn program_faults(entry: &Value, paths: &BTreeMap<String, String>) -> Vec<String> {
    let mut faults = unknown_keys(entry, &PROGRAM_KEYS);
    let command = entry["command"].as_str();
    if command.and_then(|it| confined_command(it, paths)).is_none() {
        faults.push(format!("`command` must {COMMAND_RULE}"));
    }
    if entry.get("args").is_some_and(|args| !is_text_list(args)) {
        faults.push("`args` must be a list of strings".into());
    }
    match texts(entry, "env") {
        Some(env) if env.iter().any(|(name, _)| is_reserved(name)) => {
            faults.push("`env` must not set `PLUGIN_ROOT` or `PLUGIN_DATA`".into());
        }
        Some(_) => {}
        None => faults.push("`env` must be an object of strings".into()),
    }
    if let Some(cwd) = entry.get("cwd")
        && cwd
            .as_str()
            .and_then(|it| confined_cwd(it, paths))
            .is_none()
    {
        faults.push(format!("`cwd` must {CWD_RULE}"));
    }
    faults
}

fn is_reserved(name: &str) -> bool {
    // Windows knows no case in these names.
    let is_same = |it: &str| it == name || (cfg!(windows) && it.eq_ignore_ascii_case(name));
    ["PLUGIN_ROOT", "PLUGIN_DATA"].into_iter().any(is_same)
}

fn endpoint_faults(entry: &Value) -> Vec<String> {
    let mut faults = unknown_keys(entry, &ENDPOINT_KEYS);
    if let Some(demand) = unmet_by_url(entry["url"].as_str().unwrap_or_default()) {
        faults.push(format!("`url` must {demand}"));
    }
    let Some(headers) = texts(entry, "headers") else {
        faults.push("`headers` must be an object of strings".into());
        return faults;
    };
    let mut seen = BTreeSet::new();
    for (name, value) in headers {
        if !is_header(name, value) {
            faults.push(format!("{} is no valid HTTP header", quoted(name)));
        } else if !seen.insert(name.to_ascii_lowercase()) {
            faults.push(format!("the header {} is there twice", quoted(name)));
        }
    }
    faults
}

fn unmet_by_url(text: &str) -> Option<&'static str> {
    let url = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Some("be an absolute HTTP or HTTPS URL"),
    };
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Some("have no user, password or fragment");
    }
    if url.scheme() == "http" && !url.host_str().is_some_and(is_loopback) {
        return Some("use HTTPS, unless its host is loopback");
    }
    None
}

fn is_header(name: &str, value: &str) -> bool {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(it);
    let is_in_value = |it: char| it == '\t' || !it.is_ascii_control();
    !name.is_empty() && name.chars().all(is_in_name) && value.chars().all(is_in_value)
}

/// The names and values of an optional object, or `None` if it holds more than strings.
fn texts<'a>(entry: &'a Value, key: &str) -> Option<Vec<(&'a str, &'a str)>> {
    let mut texts = Vec::new();
    if let Some(object) = entry.get(key) {
        for (name, value) in object.as_object()? {
            texts.push((name.as_str(), value.as_str()?));
        }
    }
    Some(texts)
}

fn unknown_keys(object: &Value, known: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for (key, _) in object.as_object().into_iter().flatten() {
        if !known.contains(&key.as_str()) {
            faults.push(format!("{} is not allowed here", quoted(key)));
        }
    }
    faults
}
