//! All that a config says, outside its entries, about what may run.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toolbind_reference::{SERVER_PREFIX, is_explicit};
use toolbind_registry::text::{loose_key, loose_name, quoted};
use toolbind_registry::{Effect, Rule};

use super::fields::optional;
use super::layout::{
    CONTAINERS, SECTIONS, SETTINGS, is_remark, looks_like_server, written_servers,
};
use super::lookalikes::{
    advice_above_entries, advice_anywhere, advice_in_permissions, is_near_any,
};
use super::recipe::Recipe;
use super::server_list::{ListedServer, forbids, permits};

// Other hosts' settings, as JSON pointers.
const DENIED_TOOLS: [&str; 4] = [
    "/disabledTools",
    "/disallowedTools",
    "/excludeTools",
    "/tools/exclude",
];
const DENIED_SERVERS: [&str; 5] = [
    "/deniedMcpServers",
    "/disabledMcpServers",
    "/disabledMcpjsonServers",
    "/excludeMCPServers",
    "/mcp/excluded",
];
const ONLY_SERVERS: [&str; 3] = ["/allowMCPServers", "/allowedMcpServers", "/mcp/allowed"];

/// Why going on with a config could drop a restriction.
#[derive(Debug, thiserror::Error)]
pub(super) enum RestrictionError {
    #[error("`permissions` must be an object")]
    NoObject,
    #[error("`{0}` must be a list of strings")]
    NoList(String),
    #[error("{} looks like a restriction, but toolbind does not read it; {advice}", quoted(.key))]
    Unread { key: String, advice: &'static str },
}

#[derive(Clone, Default)]
pub(super) struct Restrictions {
    pub(super) rules: Vec<Rule>,
    /// The keys of `permissions` that are another host's settings.
    pub(super) ignored: Vec<String>,
    denied_servers: Vec<ListedServer>,
    /// A server must be on each of these lists.
    only_servers: Vec<Vec<ListedServer>>,
    /// Whether a switch above the entries turns them all off.
    pub(super) is_all_off: bool,
}

impl Restrictions {
    pub(super) fn of(document: &Value) -> Result<Self, RestrictionError> {
        let mut found = Self::default();
        let written = written_servers(document).unwrap_or_default();
        let entries = written.iter().filter(|(_, entry)| looks_like_server(entry));
        let servers: Vec<_> = entries.map(|(name, _)| loose_name(name)).collect();
        if let Value::Object(top) = document {
            refuse_lookalikes("", top, &servers)?;
        }
        for pointer in CONTAINERS {
            if let Some(container) = document.pointer(pointer) {
                let says =
                    |key, flag: bool| container[key] == flag || container[key] == *flag.to_string();
                found.is_all_off |= says("enabled", false) || says("disabled", true);
            }
        }
        found.read_permissions(&document["permissions"])?;
        for pointer in DENIED_TOOLS {
            found.add(Effect::Deny, list_at(document, pointer)?);
        }
        for pointer in DENIED_SERVERS {
            let listed = list_at(document, pointer)?.unwrap_or_default();
            found.denied_servers.extend(listed);
        }
        for name in found.denied_servers.iter().filter_map(ListedServer::name) {
            let whole_server = format!("{SERVER_PREFIX}{name}");
            found.rules.push(Rule::new(Effect::Deny, &whole_server));
        }
        for pointer in ONLY_SERVERS {
            found.only_servers.extend(list_at(document, pointer)?);
        }
        Ok(found)
    }

    fn read_permissions(&mut self, permissions: &Value) -> Result<(), RestrictionError> {
        if !permissions.is_object() && !permissions.is_null() {
            return Err(RestrictionError::NoObject);
        }
        for (key, value) in permissions.as_object().into_iter().flatten() {
            let path = format!("permissions.{key}");
            let effect = match key.to_lowercase().as_str() {
                "allow" => Effect::Allow,
                "ask" => Effect::Ask,
                "deny" => Effect::Deny,
                _ if is_remark(key) => continue,
                _ if let Some(advice) = advice_in_permissions(key, value) => {
                    return Err(RestrictionError::Unread { key: path, advice });
                }
                _ => {
                    self.ignored.push(key.clone());
                    continue;
                }
            };
            let patterns = optional(value).map_err(|_| RestrictionError::NoList(path))?;
            self.add(effect, patterns);
        }
        Ok(())
    }

    fn add(&mut self, effect: Effect, patterns: Option<Vec<String>>) {
        for pattern in patterns.unwrap_or_default() {
            self.rules.push(Rule::new(effect, &pattern));
        }
    }

    pub(super) fn forbids(&self, server: &str, recipe: Option<&Recipe>) -> bool {
        forbids(&self.denied_servers, server, recipe)
    }

    /// Whether the file's lists leave this server out.
    pub(super) fn list_off(&self, server: &str, recipe: Option<&Recipe>) -> bool {
        self.forbids(server, recipe)
            || !self
                .only_servers
                .iter()
                .all(|it| permits(it, server, recipe))
    }
}

/// Looks through an object and those in it. `servers` are the file's, as loose names.
fn refuse_lookalikes(
    pointer: &str,
    object: &Map<String, Value>,
    servers: &[String],
) -> Result<(), RestrictionError> {
    for (key, value) in object {
        let path = format!("{pointer}/{key}");
        if is_read_or_foreign(&path) || is_remark(key) || looks_like_server(value) {
            continue;
        }
        let advice = if CONTAINERS.contains(&pointer) {
            advice_above_entries(key, value)
        } else {
            None
        };
        let advice = advice
            .or_else(|| advice_for_hosts_key(&path))
            .or_else(|| advice_anywhere(key, value, |text| names_one_of(servers, text, pointer)));
        if let Some(advice) = advice {
            let key = as_keys(&path);
            return Err(RestrictionError::Unread { key, advice });
        }
        if let Value::Object(inner) = value {
            refuse_lookalikes(&path, inner, servers)?;
        }
    }
    Ok(())
}

fn is_read_or_foreign(path: &str) -> bool {
    // Each section is looked through when it is used.
    &path[1..] == SECTIONS
        || (SETTINGS.contains(&&path[1..]) && path != "/plugins")
        || DENIED_TOOLS.contains(&path)
        || DENIED_SERVERS.contains(&path)
        || ONLY_SERVERS.contains(&path)
}

/// For a slip in one of the other hosts' keys that are read.
fn advice_for_hosts_key(path: &str) -> Option<&'static str> {
    match path.rsplit_once('/')? {
        ("/tools", key) if is_near_any(&loose_key(key), "exclude") => Some("write `tools.exclude`"),
        ("/mcp", key) if is_near_any(&loose_key(key), "excluded") => Some("write `mcp.excluded`"),
        _ => None,
    }
}

/// Whether a text at this place names an MCP tool, or something of these servers.
/// Deep in a host's settings, a bare `git` is more likely a command or a skill.
fn names_one_of(servers: &[String], text: &str, pointer: &str) -> bool {
    let loose = loose_name(text);
    let is_ours = |rest: &str| match rest.chars().next() {
        Some('/') => true,
        Some('_') => pointer == "/tools",
        Some(_) => false,
        None => CONTAINERS.contains(&pointer),
    };
    let mut rests = servers
        .iter()
        .filter_map(|server| loose.strip_prefix(server));
    is_explicit(&loose) || rests.any(is_ours)
}

fn list_at<T: DeserializeOwned>(
    document: &Value,
    pointer: &str,
) -> Result<Option<Vec<T>>, RestrictionError> {
    let value = document.pointer(pointer).unwrap_or(&Value::Null);
    optional(value).map_err(|_| RestrictionError::NoList(as_keys(pointer)))
}

/// From `/mcp/excluded` to `mcp.excluded`.
fn as_keys(pointer: &str) -> String {
    pointer[1..].replace('/', ".")
}
