//! opencode's `opencode.json`.

use serde_json::{Value, json};
use toolbind_registry::text::quoted;

use super::values::{add_rule, rewrite_texts};
use crate::config::expand::escaped;
use crate::config::layout::{is_reserved, looks_like_server};

/// Those of its own permissions that could pass for `server_tool`.
const OWN_PERMISSIONS: [&str; 5] = [
    "apply_patch",
    "doom_loop",
    "external_directory",
    "plan_enter",
    "plan_exit",
];

pub(super) fn to_native(document: &mut Value) -> Vec<String> {
    // A file may have our own keys beside opencode's.
    let mut ours = document.as_object().cloned().unwrap_or_default();
    ours.retain(|key, _| is_reserved(key));
    let mut native = Value::from(ours);
    let mut notes = Vec::new();
    for (pattern, action) in actions(document) {
        // `*` holds in the host whatever the tools are called.
        let may_be_a_servers = pattern.contains(['_', '*']) && pattern != "*";
        if !may_be_a_servers || OWN_PERMISSIONS.contains(&pattern) {
            continue;
        }
        match action {
            "ask" | "deny" => add_rule(&mut native, action, pattern.replace('?', "*")),
            _ => notes.push(format!(
                "the rule that allows {} is left out",
                quoted(pattern)
            )),
        }
    }
    let agents = document["agent"].as_object().into_iter().flatten();
    for (agent, settings) in agents {
        if actions(settings).iter().any(|(it, _)| it.contains('_')) {
            notes.push(format!(
                "the rules of the agent {} are left out, and match no tool behind toolbind",
                quoted(agent)
            ));
        }
    }

    let mut servers = document["mcp"].clone();
    // Its newer files have them one level down.
    if servers["servers"].is_object() && !looks_like_server(&servers["servers"]) {
        servers = servers["servers"].take();
    }
    rewrite_texts(&mut servers, &mut |text| {
        escaped(text).replace("{file:", "${file:")
    });
    native["mcp"] = json!({"servers": servers});
    *document = native;
    notes
}

/// Each pattern of `tools` and `permission`, with what it does to a call.
fn actions(settings: &Value) -> Vec<(&str, &str)> {
    let mut actions = Vec::new();
    for (pattern, is_on) in settings["tools"].as_object().into_iter().flatten() {
        actions.push((&**pattern, if *is_on == false { "deny" } else { "allow" }));
    }
    for (pattern, action) in settings["permission"].as_object().into_iter().flatten() {
        // A call of a server's tool has nothing for a finer pattern to match.
        let action = action.get("*").unwrap_or(action);
        actions.extend(action.as_str().map(|action| (&**pattern, action)));
    }
    actions
}
