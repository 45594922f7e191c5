//! opencode's `opencode.json`.

use serde_json::{Value, json};
use toolbind_registry::text::quoted;

use super::values::{LeftOut, add_rule, rewrite_texts};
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

pub(super) fn to_native(document: &mut Value) -> LeftOut {
    // A file may have our own keys beside opencode's.
    let mut ours = document.as_object().cloned().unwrap_or_default();
    ours.retain(|key, _| is_reserved(key));
    let mut native = Value::from(ours);
    let mut left_out = LeftOut::default();
    for (pattern, action) in actions(document) {
        let may_be_a_servers = pattern.contains(['_', '*']) && !OWN_PERMISSIONS.contains(&pattern);
        match action {
            "deny" if pattern == "*" => left_out.restrictions.push(
                "its rule that denies `*` stays its own, and there denies toolbind's tools too"
                    .into(),
            ),
            // That holds in the host whatever the tools are called.
            _ if pattern == "*" || !may_be_a_servers => {}
            "ask" | "deny" => add_rule(&mut native, action, pattern.replace('?', "*")),
            _ => left_out.allowed.push(pattern.into()),
        }
    }
    let agents = document["agent"].as_object().into_iter().flatten();
    for (agent, settings) in agents {
        if actions(settings).iter().any(|(it, _)| it.contains('_')) {
            left_out.restrictions.push(format!(
                "the rules of the agent {} are left out, and match no tool behind toolbind",
                quoted(agent)
            ));
        }
    }

    let mut servers = document["mcp"].clone();
    // Its newer files have them one level down, beside a `timeout` for all.
    if let Some(fields) = servers.as_object_mut() {
        let mut take = |key| {
            fields
                .get(key)
                .is_some_and(|it| !looks_like_server(it))
                .then(|| fields.remove(key))
                .flatten()
        };
        take("timeout");
        if let Some(Value::Object(below)) = take("servers") {
            fields.extend(below);
        }
    }
    rewrite_texts(&mut servers, &mut |text| {
        escaped(text).replace("{file:", "${file:")
    });
    native["mcp"] = json!({"servers": servers});
    *document = native;
    left_out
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
