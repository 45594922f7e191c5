//! Registers toolbind in a host, and takes it out again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use toolbind_files::FileError;
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::Passing;
use toolbind_registry::text::{quoted, quoted_list};

use super::edits::Edit;
use super::files::{self, HostFile, Scope};
use super::import::{Difference, difference, warn_of_other_values};
use super::ours::{Ours, Report};
use super::record::{Record, Replacement};
use super::restrictions::Carrier;
use super::switches::{Gateway, Settings};
use crate::config::{Owner, ServerEntry};
use crate::error::HostError;
use crate::plan::Plan;
use crate::project::{PROJECT_CONFIG, is_same_file};
use crate::sources::Sources;

/// How a host is to start toolbind.
#[derive(Debug)]
pub struct Installation {
    /// The host.
    pub host: &'static AgentHost,
    /// Its name for toolbind.
    pub name: String,
    /// The program's path.
    pub program: String,
    /// The program's arguments.
    pub args: Vec<String>,
    /// Whether most tools are behind the broker, where the host cannot see their names.
    pub has_broker: bool,
    /// Whether the host is to ask before a call, or to leave that to toolbind.
    /// With `None`, it does as it is used to.
    pub host_asks: Option<bool>,
}

/// Installs, or brings an earlier install up to date. `plan` has what will be served here.
pub fn install(
    installation: &Installation,
    plan: &Plan,
    sources: &Sources,
    is_dry_run: bool,
) -> Result<Report, HostError> {
    let Installation { host, name, .. } = installation;
    let earlier = Record::load(host, &sources.folders)?;
    let mut projects = earlier.projects.clone();
    projects.insert(sources.project_folder());
    let files = files::read(host, &earlier, &projects, &sources.folders)?;
    projects.retain(|folder| folder.join(PROJECT_CONFIG).exists());
    refuse_conflicts(name, &files, sources)?;

    let mut ours = Ours::new(&sources.folders, is_dry_run)?;
    let served = served(plan, &projects, &mut ours, sources)?;
    let settings = Settings::of(host, &files, &sources.folders);
    let gateway = gateway(installation, &served);
    let mut edits = settings.register(&gateway);
    edits.extend(match installation.host_asks {
        Some(true) => settings.start_asking(name)?,
        Some(false) => settings.stop_asking(name),
        None => None,
    });
    let carrier = Carrier {
        ours: &mut ours,
        host,
        files: &files,
        gateway: earlier.gateway_name(),
        takes_gateways_rules: installation.has_broker || earlier.gateway_name() != name,
        is_private: true,
    };
    carrier.carry()?;
    for file in &files {
        for entry in &file.config.servers {
            edits.extend(switch_off(
                &settings, &earlier, file, entry, &served, &mut ours,
            ));
        }
    }

    let replacement = Replacement {
        host,
        earlier: &earlier,
        edits,
        users_additions: earlier.users_additions()?,
        projects,
    };
    let mut report = ours.report;
    report
        .warnings
        .extend(obstacles(installation, &gateway, &files));
    if installation.has_broker && !replacement.users_additions.is_empty() {
        report.warnings.push(format!(
            "your own keys stay in the entry {}, but a filter there sees only the broker; \
             use `toolbind rule`",
            quoted(name)
        ));
    }
    report
        .changes
        .extend(replacement.carry_out(&sources.folders, is_dry_run)?);
    Ok(report)
}

/// Undoes every edit that `install` made to the host's files.
pub fn uninstall(
    host: &AgentHost,
    sources: &Sources,
    is_dry_run: bool,
) -> Result<Report, HostError> {
    let replacement = Replacement {
        host,
        earlier: &Record::load(host, &sources.folders)?,
        edits: Vec::new(),
        users_additions: Vec::new(),
        projects: BTreeSet::new(),
    };
    Ok(Report {
        changes: replacement.carry_out(&sources.folders, is_dry_run)?,
        warnings: Vec::new(),
    })
}

fn refuse_conflicts(name: &str, files: &[HostFile], sources: &Sources) -> Result<(), FileError> {
    for file in files.iter().filter(|file| file.scope == Scope::User) {
        let path = &file.config.path;
        if file.config.servers.iter().any(|it| it.name == name) {
            let cause = format!(
                "it has a server {} that `install` did not write; remove that one, or choose \
                 another name with `--as`",
                quoted(name)
            );
            return Err(FileError::new(path, "edit", cause));
        }
        if sources.configs.iter().any(|it| is_same_file(it, path)) {
            let cause = "its servers would be switched off for toolbind too; \
                         `import` them, and install without `--config`";
            return Err(FileError::new(path, "serve", cause));
        }
    }
    Ok(())
}

/// All the servers that toolbind has for this host, also those that are off or wait for approval.
fn served(
    plan: &Plan,
    projects: &BTreeSet<PathBuf>,
    ours: &mut Ours,
    sources: &Sources,
) -> Result<Vec<(Scope, ServerEntry)>, HostError> {
    let mut served = Vec::new();
    if sources.configs.is_empty() {
        for folder in projects {
            ours.of(&Scope::Project(folder.clone()))?;
        }
        served.extend(
            ours.servers()
                .map(|(scope, it)| (scope.clone(), it.clone())),
        );
    }
    let named = plan.servers.iter().map(|server| &server.entry);
    let named = named.filter(|it| it.owner == Owner::Plugin || sources.configs.contains(&it.file));
    served.extend(named.map(|entry| (Scope::User, entry.clone())));
    Ok(served)
}

fn gateway<'a>(installation: &'a Installation, served: &[(Scope, ServerEntry)]) -> Gateway<'a> {
    let entries = || served.iter().map(|(_, entry)| entry);
    let variables: BTreeSet<_> = entries().flat_map(ServerEntry::variables).collect();
    let settings = entries().filter_map(ServerEntry::settings);
    let longest = settings.map(|it| it.call_time).max().unwrap_or_default();
    let usual = toolbind_bridge::Settings::default().call_time;
    Gateway {
        name: &installation.name,
        program: &installation.program,
        args: installation.args.clone(),
        variables: variables.into_iter().collect(),
        call_seconds: longest.max(usual).as_secs(),
    }
}

/// The edit for a host's server that toolbind has too. If there can be none, it warns.
fn switch_off(
    settings: &Settings,
    earlier: &Record,
    file: &HostFile,
    entry: &ServerEntry,
    served: &[(Scope, ServerEntry)],
    ours: &mut Ours,
) -> Option<Edit> {
    let namesakes = served.iter().filter(|(scope, ours)| {
        ours.name == entry.name && (*scope == Scope::User || scope.folder() == file.scope.folder())
    });
    let least = namesakes
        .map(|(_, it)| difference(it, entry, &file.scope))
        .min();
    let edit = settings.switch_off(file, entry);
    let is_off_already = || {
        earlier
            .edits
            .iter()
            .any(|it| Some(&it.edit) == edit.as_ref())
    };
    let why = match least {
        _ if entry.is_toolbind() => "it is another toolbind",
        _ if entry.lost_target().is_some() => return None,
        None => "toolbind does not have it; `import` it, and install again",
        Some(Difference::Target) => "toolbind's server of that name is another one",
        // As after a new token in toolbind's entry.
        Some(Difference::Values) if is_off_already() => {
            warn_of_other_values(file, entry, ours);
            return edit;
        }
        // They may lead to another account, or to other data.
        Some(Difference::Values) => "toolbind's has other variables or headers",
        Some(Difference::None) if edit.is_some() => return edit,
        Some(Difference::None) => "only the project's file can switch it off",
    };
    if !entry.is_disabled {
        let name = quoted(&entry.name);
        let title = settings.host.title;
        ours.warn(
            file,
            &format!("the server {name} stays on in {title}, without toolbind's rules: {why}"),
        );
    }
    None
}

/// What would keep the gateway or its servers from working in this host.
fn obstacles(installation: &Installation, gateway: &Gateway, files: &[HostFile]) -> Vec<String> {
    let title = installation.host.title;
    let entry = json!({"command": gateway.program, "args": gateway.args});
    let entry = ServerEntry::parse(gateway.name, &entry, Path::new(""), Owner::User);
    let mut found = Vec::new();
    for file in files.iter().filter(|it| it.config.switches_off(&entry)) {
        let path = file.config.path.display();
        let name = quoted(gateway.name);
        found.push(format!(
            "{path}: its list of servers keeps {title} from starting {name}"
        ));
    }
    if installation.host.passing == Passing::Impossible && !gateway.variables.is_empty() {
        found.push(format!(
            "{title} passes on no variable by name, so the servers will lack {}; \
             give them an `envFile`",
            quoted_list(&gateway.variables)
        ));
    }
    found
}
