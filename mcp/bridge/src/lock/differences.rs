//! Puts into words how a server differs from its record.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;
use toolbind_files::sorted_json;
use toolbind_registry::text::{one_line, quoted};

use super::file::{Definitions, Record};

/// Past this, the diff is still right but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// What has changed about a server since it was recorded, if it was.
pub(crate) fn server_changes(server: &str, locked: Option<&Record>, live: &Record) -> Vec<String> {
    let name = quoted(server);
    let Some(locked) = locked else {
        return vec![format!(
            "the server {name} is new, with {} tools",
            live.tools.len()
        )];
    };
    let mut changes = Vec::new();
    if locked.entry != live.entry {
        changes.push(format!("the entry of the server {name} has changed"));
    }
    changes.extend(tool_changes(server, &locked.tools, &live.tools).into_values());
    changes
}

/// Each tool that is new, changed or gone, by its name.
pub(crate) fn tool_changes(
    server: &str,
    locked: &Definitions,
    live: &Definitions,
) -> BTreeMap<String, String> {
    let mut changes = BTreeMap::new();
    let mut add = |name: &String, what: String| {
        let tool = quoted(&format!("{server}/{name}"));
        changes.insert(name.clone(), format!("the tool {tool} {what}"));
    };
    for name in locked.keys().filter(|name| !live.contains_key(*name)) {
        add(name, "is gone".into());
    }
    for (name, new) in live {
        match locked.get(name) {
            Some(old) if old == new => {}
            Some(old) => add(name, format!("has changed:\n{}", diff(Some(old), new))),
            None => add(name, format!("is new:\n{}", diff(None, new))),
        }
    }
    changes
}

fn diff(old: Option<&Value>, new: &Value) -> String {
    let old = old.cloned().map(sorted_json).unwrap_or_default();
    let new = sorted_json(new.clone());
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(&old, &new);
    let unified = diff.unified_diff().context_radius(2).to_string();
    let lines: Vec<_> = unified
        .lines()
        .filter(|line| !line.starts_with("@@"))
        .map(one_line)
        .collect();
    lines.join("\n")
}
