//! Copies a host's servers and restrictions into toolbind's configs. It never
//! raises trust: it copies no `allow`, and each setting stays in its scope.

use std::path::Path;

use serde_json::Value;
use toolbind_reference::{AgentHost, CALLABLE_PREFIX};
use toolbind_registry::Effect;
use toolbind_registry::text::{quoted, quoted_list};

use super::files::{self, HostFile, Scope};
use super::ours::{Ours, Report};
use super::record::Record;
use super::restrictions::Carrier;
use super::secrets::replace_secrets;
use crate::config::{Owner, ServerEntry};
use crate::error::HostError;
use crate::sources::Sources;

/// Imports from each host. One whose files cannot be read gives nothing, and its error.
pub fn import(
    hosts: &[&'static AgentHost],
    sources: &Sources,
    is_dry_run: bool,
) -> Result<(Report, Vec<HostError>), HostError> {
    let mut ours = Ours::new(&sources.folders, is_dry_run)?;
    let outcomes = hosts
        .iter()
        .map(|host| import_one(host, sources, &mut ours));
    let errors = outcomes.filter_map(Result::err).collect();
    Ok((ours.report, errors))
}

fn import_one(host: &AgentHost, sources: &Sources, ours: &mut Ours) -> Result<(), HostError> {
    let record = Record::load(host, &sources.folders)?;
    let projects = [sources.project.clone()].into();
    let files = files::read(host, &record, &projects, &sources.folders)?;
    // The rules go first, so that no server is ever there without them.
    let carrier = Carrier {
        ours,
        host,
        files: &files,
        gateway: record.gateway_name(),
        takes_gateways_rules: false,
        is_private: false,
    };
    carrier.carry()?;
    for file in &files {
        note_allow_rules(file, record.gateway_name(), ours);
        // Claude Code's `.mcp.json` is ours too.
        if file.config.path == file.scope.config(ours.folders).path {
            continue;
        }
        for entry in file.config.servers.iter().filter(|it| !it.is_toolbind()) {
            let mut lists = files.iter().filter(|it| it.scope.meets(&file.scope));
            let is_off = entry.is_disabled || lists.any(|it| it.config.switches_off(entry));
            if is_off && entry.lost_target().is_some() {
                continue;
            }
            if is_off && matches!(file.scope, Scope::Project(_)) {
                leave_out(
                    file,
                    entry,
                    "it is off, and Claude Code would start it from `.mcp.json`",
                    ours,
                );
            } else {
                import_server(file, entry, ours)?;
            }
        }
    }
    Ok(())
}

fn note_allow_rules(file: &HostFile, gateway: &str, ours: &mut Ours) {
    let rules = file
        .config
        .rules
        .iter()
        .filter(|it| it.effect == Effect::Allow);
    let mut allowed: Vec<_> = rules.map(|rule| &rule.pattern).collect();
    let is_of_server = |rest: &str| rest.split("__").next() != Some(gateway);
    allowed.retain(|it| it.strip_prefix(CALLABLE_PREFIX).is_some_and(is_of_server));
    allowed.extend(&file.config.left_out.allowed);
    if !allowed.is_empty() {
        let allowed = quoted_list(allowed);
        ours.warn(
            file,
            &format!("the rules that allow {allowed} are left out"),
        );
    }
}

fn import_server(file: &HostFile, entry: &ServerEntry, ours: &mut Ours) -> Result<(), HostError> {
    let (copy, notes) = match copy_of(entry, &file.scope) {
        Ok(copy) => copy,
        Err(reason) => {
            leave_out(file, entry, &reason, ours);
            return Ok(());
        }
    };
    let Some(present) = ours.server(&file.scope, &entry.name)? else {
        ours.add_server(&file.scope, &entry.name, copy)?;
        for note in notes {
            ours.warn(
                file,
                &format!("in the server {}, {note}", quoted(&entry.name)),
            );
        }
        return Ok(());
    };
    match difference(&present, entry, &file.scope) {
        Difference::None => {}
        Difference::Values => warn_of_other_values(file, entry, ours),
        Difference::Target => {
            let config = file.scope.config(ours.folders);
            leave_out(
                file,
                entry,
                &format!("{config} has another of that name"),
                ours,
            );
        }
    }
    Ok(())
}

fn leave_out(file: &HostFile, entry: &ServerEntry, reason: &str, ours: &mut Ours) {
    let name = quoted(&entry.name);
    ours.warn(file, &format!("the server {name} is left out: {reason}"));
}

pub(super) fn warn_of_other_values(file: &HostFile, entry: &ServerEntry, ours: &mut Ours) {
    let note = format!(
        "the server {} has other variables or headers here than in toolbind, which uses its own; \
         to take these, `plugin remove` it and import again",
        quoted(&entry.name)
    );
    ours.warn(file, &note);
}

/// How a host's entry differs from toolbind's of that name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Difference {
    None,
    /// Its variables or headers. It has the same command or URL.
    Values,
    Target,
}

pub(super) fn difference(ours: &ServerEntry, theirs: &ServerEntry, scope: &Scope) -> Difference {
    let (copy, _) = copy_of(theirs, scope).unwrap_or_default();
    let copy = ServerEntry::parse(&theirs.name, &copy, Path::new(""), Owner::User);
    let both = [theirs, &copy];
    if !both.iter().any(|it| ours.has_target_of(it)) {
        Difference::Target
    } else if both.iter().any(|it| ours.values() == it.values()) {
        Difference::None
    } else {
        Difference::Values
    }
}

/// The entry as toolbind's config gets it, and what differs from the host's.
fn copy_of(entry: &ServerEntry, scope: &Scope) -> Result<(Value, Vec<String>), String> {
    let (mut copy, mut notes) = entry.portable().map_err(|error| error.to_string())?;
    if let Scope::Project(_) = scope {
        let variables = replace_secrets(&entry.name, &mut copy);
        if !variables.is_empty() {
            notes.push(format!(
                "what may be a secret is not copied into the project; set {} to its value",
                quoted_list(variables)
            ));
        }
        let settings = entry.written_settings().unwrap_or_default();
        if !settings.includes.is_empty() || !settings.exclude.is_empty() {
            notes.push(
                "the filters do not hold in Claude Code, which reads `.mcp.json` too, until you \
                 run `toolbind install claude` here"
                    .into(),
            );
        }
    }
    Ok((copy, notes))
}
