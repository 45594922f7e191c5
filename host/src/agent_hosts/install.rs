//! Registers toolbind in a host, and takes it out again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toolbind_files::{FileError, Folders};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::Passing;
use toolbind_registry::text::{quoted, quoted_list};

use super::edits::{Action, Edit, Made, Report, installs, without_edits};
use super::files::{self, HostFile, Scope};
use super::import::{Importer, copy_of};
use super::switches::{Gateway, Settings};
use crate::config::{Owner, Recipe, ServerEntry};
use crate::error::HostError;
use crate::plan::Plan;
use crate::project::folders_up_from;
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
    let files = files::read(host, sources)?;
    refuse_taken_name(name, &files)?;
    // The host's rules stop matching once a server is behind us.
    let mut importer = Importer::new(sources, is_dry_run);
    importer.is_private = true;
    importer.restrictions(host, &files)?;

    let settings = Settings::of(host, &sources.folders);
    let mut served = served_here(plan, sources);
    served.extend(served_elsewhere(plan)?);
    let gateway = gateway(installation, &served);
    let mut edits = settings.register(&gateway);
    edits.extend(match installation.host_asks {
        Some(true) => settings.start_asking(name),
        Some(false) => settings.stop_asking(name),
        None => None,
    });
    let mut report = importer.report;
    // `import` has said these already.
    report.warnings.retain(|it| !it.contains("that allow"));
    for file in &files {
        for entry in &file.config.servers {
            match switch_off(&settings, file, entry, &served) {
                Ok(edit) => edits.extend(edit),
                Err(_) if entry.is_disabled => {}
                Err(why) => report.warnings.push(format!(
                    "{}: the server {} stays on in {}, without toolbind's rules: {why}",
                    file.config.path.display(),
                    quoted(&entry.name),
                    host.title
                )),
            }
        }
    }
    report
        .warnings
        .extend(obstacles(installation, &gateway, &files));
    let changes = replace_edits(host, edits, sources, is_dry_run)?;
    report.changes.extend(changes);
    Ok(report)
}

/// Undoes every edit that `install` made to the host's files.
pub fn uninstall(
    host: &AgentHost,
    sources: &Sources,
    is_dry_run: bool,
) -> Result<Report, HostError> {
    Ok(Report {
        changes: replace_edits(host, Vec::new(), sources, is_dry_run)?,
        warnings: Vec::new(),
    })
}

/// The arguments with which `install` has had the host start us. Empty if it has not.
pub fn installed_args(host: &AgentHost, folders: &Folders) -> Result<Vec<String>, FileError> {
    let made = installs(folders).load()?.hosts.remove(host.name);
    for Made { edit, .. } in made.unwrap_or_default() {
        if let Action::Register(entry) = edit.action
            && let Some(Recipe::Program(program)) =
                ServerEntry::parse("", &entry, Path::new(""), Owner::User).recipe()
        {
            return Ok(program.args.clone());
        }
    }
    Ok(Vec::new())
}

fn refuse_taken_name(name: &str, files: &[HostFile]) -> Result<(), FileError> {
    let mut users = files.iter().filter(|file| file.scope == Scope::User);
    match users.find(|file| file.config.servers.iter().any(|it| it.name == name)) {
        Some(file) => {
            let cause = format!(
                "it has a server {} that `install` did not write; remove that one, or choose \
                 another name with `--as`",
                quoted(name)
            );
            Err(FileError::new(&file.config.path, "edit", cause))
        }
        None => Ok(()),
    }
}

/// The servers that toolbind has in this project, also those that are off or wait for approval.
fn served_here(plan: &Plan, sources: &Sources) -> Vec<(Scope, ServerEntry)> {
    let mut served = Vec::new();
    for server in &plan.servers {
        let entry = &server.entry;
        let scope = match (entry.owner, &entry.section) {
            (Owner::Project, _) => Scope::Project(sources.project_folder()),
            (_, Some(_)) => continue,
            _ => Scope::User,
        };
        served.push((scope, entry.clone()));
    }
    served
}

/// The user's private servers, in whichever project.
fn served_elsewhere(plan: &Plan) -> Result<Vec<(Scope, ServerEntry)>, FileError> {
    let mut served = Vec::new();
    for config in plan.configs.iter().filter(|it| it.section.is_none()) {
        for section in config.sections(|_| true)? {
            let scope = Scope::Local(section.section.unwrap_or_default());
            served.extend(
                section
                    .servers
                    .into_iter()
                    .map(|entry| (scope.clone(), entry)),
            );
        }
    }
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

/// The edit for a host's server that toolbind has too, or why there can be none.
fn switch_off(
    settings: &Settings,
    file: &HostFile,
    entry: &ServerEntry,
    served: &[(Scope, ServerEntry)],
) -> Result<Option<Edit>, &'static str> {
    let mut namesakes = served.to_vec();
    namesakes.retain(|(scope, ours)| {
        ours.name == entry.name && (*scope == Scope::User || scope.folder() == file.scope.folder())
    });
    if entry.is_toolbind() {
        return Err("it is another toolbind");
    }
    if namesakes.is_empty() || entry.lost_target().is_some() {
        return Ok(None);
    }
    let (copy, _) = copy_of(entry, &file.scope).unwrap_or_default();
    let copy = ServerEntry::parse(&entry.name, &copy, Path::new(""), Owner::User);
    let mut ours = namesakes.iter().map(|(_, ours)| ours);
    if !ours.any(|it| it.has_target_of(entry) || it.has_target_of(&copy)) {
        return Err("toolbind's server of that name is another one");
    }
    let edit = settings.switch_off(file, entry);
    edit.map(Some)
        .ok_or("only the project's file can switch it off")
}

/// What would keep the gateway or its servers from working in this host.
fn obstacles(installation: &Installation, gateway: &Gateway, files: &[HostFile]) -> Vec<String> {
    let title = installation.host.title;
    let entry = serde_json::json!({"command": gateway.program, "args": gateway.args});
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

/// Makes these the edits that the host's files have, and says what changed. The
/// edits for other projects stay, unless none is wanted.
fn replace_edits(
    host: &AgentHost,
    mut wanted: Vec<Edit>,
    sources: &Sources,
    is_dry_run: bool,
) -> Result<Vec<String>, FileError> {
    let record = installs(&sources.folders);
    let earlier = record.load()?.hosts.remove(host.name).unwrap_or_default();
    if !wanted.is_empty() {
        let here = folders_up_from(&sources.project);
        let is_elsewhere = |it: &&Edit| it.project.as_ref().is_some_and(|it| !here.contains(it));
        wanted.extend(
            earlier
                .iter()
                .map(|it| &it.edit)
                .filter(is_elsewhere)
                .cloned(),
        );
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    for edit in wanted.iter().chain(earlier.iter().map(|it| &it.edit)) {
        if !paths.contains(&edit.file) {
            paths.push(edit.file.clone());
        }
    }
    // Every file is tried before any is written.
    let mut all = Vec::new();
    for path in &paths {
        let (_, made) = edited(path, toolbind_files::read(path)?, &earlier, &wanted)?;
        all.extend(made);
    }
    if is_dry_run {
        return Ok(describe(&earlier, &all));
    }
    for path in &paths {
        let mut made = Vec::new();
        toolbind_files::update_or_remove(path, |text| {
            let (text, edits) = edited(path, text.map(Into::into), &earlier, &wanted)?;
            made = edits;
            Ok(text)
        })?;
        record.update(|installs| {
            let edits = installs.hosts.entry(host.name.into()).or_default();
            edits.retain(|it| it.edit.file != *path);
            edits.extend(made);
            installs.hosts.retain(|_, edits| !edits.is_empty());
        })?;
    }
    Ok(describe(&earlier, &all))
}

/// A file's text with the wanted edits in place of the earlier ones.
fn edited(
    path: &Path,
    present: Option<String>,
    earlier: &[Made],
    wanted: &[Edit],
) -> Result<(Option<String>, Vec<Made>), FileError> {
    let mut text = without_edits(path, present, earlier)?;
    let mut made = Vec::new();
    for edit in wanted.iter().filter(|it| it.file == path) {
        made.extend(edit.clone().make(&mut text)?);
    }
    Ok((text, made))
}

fn describe(earlier: &[Made], now: &[Made]) -> Vec<String> {
    let is_like = |one: &Edit, other: &Edit| {
        one.file == other.file && one.keys == other.keys && one.purpose == other.purpose
    };
    let mut lines = Vec::new();
    for Made { edit, .. } in now {
        let mut line = format!("{} in {}", edit.purpose, edit.file.display());
        if let Action::Register(entry) = &edit.action {
            line += &format!(": {entry}");
        }
        lines.push(line);
    }
    for Made { edit, .. } in earlier {
        if !now.iter().any(|it| is_like(&it.edit, edit)) {
            lines.push(format!("undo in {}: {}", edit.file.display(), edit.purpose));
        }
    }
    lines
}
