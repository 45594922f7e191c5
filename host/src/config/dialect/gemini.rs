//! Gemini CLI's settings, its list of switched servers, and its policies.

use std::path::Path;

use serde_json::{Value, json};
use toolbind_reference::{FOREIGN_PREFIX, callable_name};
use toolbind_registry::text::quoted;

use super::values::{LeftOut, add_rule, texts};
use crate::config::document::is_toml;

/// The keys by which a policy covers only some calls.
const CONDITIONS: [&str; 5] = [
    "argsPattern",
    "interactive",
    "modes",
    "subagent",
    "toolAnnotations",
];

pub(super) fn to_native(document: &mut Value, path: &Path) -> LeftOut {
    if is_toml(path) {
        return from_policies(document);
    }
    if path.ends_with("mcp-server-enablement.json") {
        let mut switches = document.as_object().cloned().unwrap_or_default();
        switches.retain(|_, switch| switch["enabled"] == false);
        *document = json!({"disabledMcpServers": Vec::from_iter(switches.keys())});
        return LeftOut::default();
    }
    let tools = document.get_mut("tools").and_then(Value::as_object_mut);
    if let Some(confirmed) = tools.and_then(|it| it.remove("confirmationRequired")) {
        for tool in texts(&confirmed) {
            add_rule(document, "ask", tool.into());
        }
    }
    LeftOut::default()
}

/// Our `deny` beats every `allow`, so priorities do not carry over.
fn from_policies(document: &mut Value) -> LeftOut {
    let mut native = json!({});
    let mut left_out = LeftOut::default();
    for policy in document["rule"].as_array().into_iter().flatten() {
        let effect = match policy["decision"].as_str() {
            Some("deny") => "deny",
            Some("ask_user") => "ask",
            _ => "allow",
        };
        let has_condition = CONDITIONS.iter().any(|key| policy.get(key).is_some());
        for pattern in patterns(policy) {
            let rule = quoted(&pattern);
            if effect == "allow" {
                left_out.allowed.push(pattern);
            } else if !has_condition {
                add_rule(&mut native, effect, pattern);
            } else if pattern == "mcp__*__*" || pattern == "mcp_*" {
                left_out.restrictions.push(format!(
                    "the policy for {rule} has a condition, so it stays the host's"
                ));
            } else {
                left_out.restrictions.push(format!(
                    "the policy for {rule} loses its condition, and covers all calls"
                ));
                add_rule(&mut native, effect, pattern);
            }
        }
    }
    *document = native;
    left_out
}

/// The MCP tools that a policy names.
fn patterns(policy: &Value) -> Vec<String> {
    let mut tools: Vec<_> = texts(&policy["toolName"]).collect();
    let Some(server) = policy["mcpName"].as_str() else {
        tools.retain(|tool| tool.starts_with(FOREIGN_PREFIX));
        return tools.into_iter().map(Into::into).collect();
    };
    if tools.is_empty() {
        tools.push("*");
    }
    let names = tools.iter().map(|tool| callable_name(server, tool));
    names.collect()
}
