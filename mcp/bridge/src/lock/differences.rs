//! Puts into words how a server differs from its record.

use std::collections::BTreeMap;
use std::time::Duration;

use similar::TextDiff;
use toolbind_files::sorted_json;
use toolbind_registry::text::{one_line, quoted};

use super::definition::Definition;
use super::file::{Kind, Record};

/// Past this, the diff is still right but may be longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Each thing that is new, changed or gone, by its kind and name.
pub(crate) type Changes = BTreeMap<(Kind, String), String>;

/// What has changed about a server since it was recorded, if it was.
pub(crate) fn server_changes(server: &str, locked: Option<&Record>, live: &Record) -> Vec<String> {
    let name = quoted(server);
    let Some(locked) = locked else {
        return vec![format!("the server {name} is new, with {}", contents(live))];
    };
    let mut found = Vec::new();
    if locked.entry != live.entry {
        found.push(format!("the entry of the server {name} has changed"));
    }
    if let (Some(old), Some(new)) = (&locked.others, &live.others)
        && old.has_resources != new.has_resources
    {
        let has = if new.has_resources {
            "now has"
        } else {
            "no longer has"
        };
        found.push(format!("the server {name} {has} resources"));
    }
    found.extend(changes(server, locked, live).into_values());
    found
}

fn contents(record: &Record) -> String {
    let mut parts = vec![format!("{} tools", record.tools.len())];
    for (kind, noun) in [(Kind::Prompt, "prompts"), (Kind::Skill, "skills")] {
        if !record.of(kind).is_empty() {
            parts.push(format!("{} {noun}", record.of(kind).len()));
        }
    }
    if !record.of(Kind::Instructions).is_empty() {
        parts.push("instructions".into());
    }
    parts.join(", ")
}

pub(crate) fn changes(server: &str, locked: &Record, live: &Record) -> Changes {
    let mut changes = Changes::new();
    for kind in Kind::ALL {
        let mut add = |name: &String, what: String| {
            let subject = subject(kind, server, name);
            changes.insert((kind, name.clone()), format!("{subject} {what}"));
        };
        for name in locked.of(kind).keys() {
            if !live.of(kind).contains_key(name) {
                add(name, "is gone".into());
            }
        }
        for (name, new) in live.of(kind) {
            match locked.of(kind).get(name) {
                Some(old) if old == new => {}
                Some(old) => add(name, format!("has changed:\n{}", diff(Some(old), new))),
                None => add(name, format!("is new:\n{}", diff(None, new))),
            }
        }
    }
    changes
}

fn subject(kind: Kind, server: &str, name: &str) -> String {
    let path = quoted(&format!("{server}/{name}"));
    match kind {
        Kind::Tool => format!("the tool {path}"),
        Kind::Prompt => format!("the prompt {path}"),
        Kind::Skill => format!("the skill {}", quoted(&format!("{server}:{name}"))),
        Kind::Instructions => format!("the text of the instructions of {}", quoted(server)),
    }
}

fn diff(old: Option<&Definition>, new: &Definition) -> String {
    let old = old
        .map(|old| sorted_json(old.to_value()))
        .unwrap_or_default();
    let new = sorted_json(new.to_value());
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
