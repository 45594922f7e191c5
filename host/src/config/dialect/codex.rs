//! Codex's `config.toml`.

use serde_json::{Map, Value, json};
use toolbind_reference::callable_name;

use super::values::{LeftOut, add_rule, rewrite_texts};
use crate::config::expand::escaped;

pub(super) fn to_native(document: &mut Value) -> LeftOut {
    let mut native = json!({});
    let mut servers = document["mcp_servers"].take();
    for (name, entry) in servers.as_object_mut().into_iter().flatten() {
        // Codex expands nothing.
        rewrite_texts(entry, &mut escaped);
        let Some(fields) = entry.as_object_mut() else {
            continue;
        };
        for tool in take_prompting_tools(fields) {
            add_rule(&mut native, "ask", callable_name(name, &tool));
        }
        if let Some(scopes) = fields.remove("scopes") {
            fields.insert("oauth".into(), json!({"scopes": scopes}));
        }
    }
    native["mcpServers"] = servers;
    *document = native;
    LeftOut::default()
}

/// The tools that always ask, as globs. The other modes ask no more than we do by default.
fn take_prompting_tools(fields: &mut Map<String, Value>) -> Vec<String> {
    let mut prompting = Vec::new();
    if fields.remove("default_tools_approval_mode") == Some("prompt".into()) {
        prompting.push("*".into());
    }
    let tools = fields.remove("tools").unwrap_or_default();
    for (tool, settings) in tools.as_object().into_iter().flatten() {
        if settings["approval_mode"] == "prompt" {
            prompting.push(tool.clone());
        }
    }
    prompting
}
