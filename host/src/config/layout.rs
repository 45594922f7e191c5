//! Where in a document the servers stand.

use serde_json::{Map, Value};

/// The keys that hold servers.
pub(super) const WRAPPERS: [&str; 3] = ["mcpServers", "servers", "context_servers"];

/// The key that holds a section for each project, as Claude Code's settings have.
pub(crate) const SECTIONS: &str = "projects";

/// The objects on the way to the entries, as JSON pointers.
pub(super) const CONTAINERS: [&str; 8] = [
    "",
    "/context_servers",
    "/mcp",
    "/mcp/servers",
    "/mcpServers",
    "/plugins/mcp-plugin",
    "/plugins/mcp-plugin/servers",
    "/servers",
];

/// Top-level keys that are never the name of a server.
pub(super) const SETTINGS: [&str; 8] = [
    "callLog",
    "permissions",
    "aliases",
    "disabledPlugins",
    "remotePlugins",
    "inputs",
    "$schema",
    "plugins",
];

/// Whether a top-level key has a meaning of its own.
pub(super) fn is_reserved(key: &str) -> bool {
    SETTINGS.contains(&key) || WRAPPERS.contains(&key)
}

/// Whether the servers stand at the top level, with no key around them.
pub(super) fn is_bare(top: &Map<String, Value>) -> bool {
    // A manifest's `author` and `repository` have a `url` too.
    let is_manifest = top.get("name").is_some_and(Value::is_string);
    let has_wrapper = WRAPPERS.iter().any(|key| top.contains_key(*key));
    let has_server = top
        .iter()
        .any(|(key, value)| !is_reserved(key) && looks_like_server(value));
    has_server && !is_manifest && !has_wrapper
}

/// Whether a key is a comment, as `//` and `_note` are.
pub(super) fn is_remark(key: &str) -> bool {
    key.starts_with(['_', '$', '/', '#'])
}

pub(super) fn looks_like_server(value: &Value) -> bool {
    ["command", "url", "httpUrl", "serverUrl", "type", "args"]
        .iter()
        .any(|key| value.get(key).is_some_and(|field| !field.is_object()))
}

/// Each server's name and entry, or `None` if a key for servers holds
/// something else.
pub(super) fn written_servers(document: &Value) -> Option<Vec<(String, &Value)>> {
    let places = [
        &document["mcpServers"],
        &document["servers"],
        &document["context_servers"],
        &document["plugins"]["mcp-plugin"]["servers"],
        &document["mcp"]["servers"],
    ];
    let mut servers = Vec::new();
    for place in places {
        match place {
            Value::Null => {}
            Value::Object(named) => {
                servers.extend(named.iter().map(|(name, entry)| (name.clone(), entry)));
            }
            Value::Array(listed) => servers.extend(listed.iter().enumerate().map(with_name)),
            _ => return None,
        }
    }
    if let Value::Object(top) = document
        && is_bare(top)
    {
        for (key, value) in top {
            let is_comment = is_remark(key) && !value.is_object();
            let is_sections = key == SECTIONS && !looks_like_server(value);
            if !is_comment && !is_sections && !is_reserved(key) {
                servers.push((key.clone(), value));
            }
        }
    }
    Some(servers)
}

fn with_name((index, entry): (usize, &Value)) -> (String, &Value) {
    match entry["name"].as_str() {
        Some(name) => (name.into(), entry),
        None => (format!("unnamed-{}", index + 1), entry),
    }
}
