//! Copies a host's servers and restrictions into toolbind's configs. It never
//! raises trust: it copies no `allow`, and each setting stays in its scope.

use serde_json::Value;
use toolbind_reference::hosts::{Format, GATEWAY_NAME};
use toolbind_reference::{
    AgentHost, CALLABLE_PREFIX, CONNECTOR_PREFIX, SERVER_PREFIX, callable_name,
};
use toolbind_registry::text::{glob_matches, quoted, quoted_list};
use toolbind_registry::{Effect, Rule};

use super::edits::Report;
use super::files::{self, HostFile, Scope};
use super::secrets::replace_secrets;
use crate::config::{Owner, ServerEntry};
use crate::error::HostError;
use crate::sources::Sources;
use crate::trust::check_write;

/// Imports from each host. One whose files cannot be read gives nothing, and its error.
pub fn import(
    hosts: &[&'static AgentHost],
    sources: &Sources,
    is_dry_run: bool,
) -> (Report, Vec<HostError>) {
    let mut importer = Importer::new(sources, is_dry_run);
    let mut errors = Vec::new();
    for host in hosts {
        let files = files::read(host, sources).map_err(HostError::from);
        // The rules go first, so that no server is ever there without them.
        let outcome = files.and_then(|files| {
            importer.restrictions(host, &files)?;
            importer.servers(&files)
        });
        errors.extend(outcome.err());
    }
    (importer.report, errors)
}

pub(super) struct Importer<'a> {
    sources: &'a Sources,
    is_dry_run: bool,
    /// Whether a project's restrictions go to the user's config, so that no shared file changes.
    pub(super) is_private: bool,
    /// What toolbind has in each scope that was looked at, with what was added.
    ours: Vec<Ours>,
    pub(super) report: Report,
}

struct Ours {
    scope: Scope,
    servers: Vec<ServerEntry>,
    rules: Vec<Rule>,
}

impl<'a> Importer<'a> {
    pub(super) fn new(sources: &'a Sources, is_dry_run: bool) -> Self {
        Self {
            sources,
            is_dry_run,
            is_private: false,
            ours: Vec::new(),
            report: Report::default(),
        }
    }

    fn ours(&mut self, scope: &Scope) -> Result<&mut Ours, HostError> {
        if let Some(index) = self.ours.iter().position(|it| it.scope == *scope) {
            return Ok(&mut self.ours[index]);
        }
        let config = scope.config(&self.sources.folders).read()?;
        let (servers, rules) = config.map(|it| (it.servers, it.rules)).unwrap_or_default();
        Ok(self.ours.push_mut(Ours {
            scope: scope.clone(),
            servers,
            rules,
        }))
    }

    /// toolbind's entry of this name in this scope.
    pub(super) fn our_entry(
        &mut self,
        scope: &Scope,
        name: &str,
    ) -> Result<Option<ServerEntry>, HostError> {
        let mut servers = self.ours(scope)?.servers.iter();
        Ok(servers.find(|it| it.name == name).cloned())
    }

    /// Carries the rules, and the filters of the servers that toolbind has already.
    pub(super) fn restrictions(
        &mut self,
        host: &AgentHost,
        files: &[HostFile],
    ) -> Result<(), HostError> {
        for file in files {
            for rule in &file.config.rules {
                if rule.effect != Effect::Allow && concerns_servers(rule, host) {
                    self.add_rule(&file.scope, rule.effect, &rule.pattern)?;
                }
            }
            for other in files.iter().filter(|it| it.scope.meets(&file.scope)) {
                let servers = other.config.servers.iter().filter(|it| !it.is_toolbind());
                for entry in servers.filter(|it| file.config.switches_off(it)) {
                    let rule = format!("{SERVER_PREFIX}{}", entry.name);
                    self.add_rule(narrower(&file.scope, &other.scope), Effect::Deny, &rule)?;
                }
            }
            for entry in file.config.servers.iter().filter(|it| !it.is_toolbind()) {
                self.filters(file, entry)?;
            }
            self.note_left_out(file);
        }
        Ok(())
    }

    fn note_left_out(&mut self, file: &HostFile) {
        let mut notes = file.config.left_out.clone();
        let allowing = file
            .config
            .rules
            .iter()
            .filter(|it| it.effect == Effect::Allow);
        let mut allowed: Vec<_> = allowing.map(|rule| &rule.pattern).collect();
        allowed.retain(|it| it.starts_with(CALLABLE_PREFIX) && !is_for_gateway(it));
        if !allowed.is_empty() {
            notes.push(format!(
                "the rules that allow {} are left out",
                quoted_list(allowed)
            ));
        }
        if file.has_tool_hooks {
            notes.push("a hook names MCP tools, which have other names behind toolbind".into());
        }
        for note in notes {
            self.warn(file, &note);
        }
    }

    /// A new server brings its filters along. These are for one that toolbind has, or
    /// for an entry that only changes another file's.
    fn filters(&mut self, file: &HostFile, entry: &ServerEntry) -> Result<(), HostError> {
        let name = &entry.name;
        let ours = self.our_entry(&file.scope, name)?;
        let is_partial = entry.lost_target().is_some();
        let Some(theirs) = entry.written_settings() else {
            return Ok(());
        };
        if ours.is_none() && !is_partial {
            return Ok(());
        }
        if is_partial && entry.is_disabled {
            self.add_rule(&file.scope, Effect::Deny, &format!("{SERVER_PREFIX}{name}"))?;
        }
        let settings = ours
            .and_then(|it| it.written_settings())
            .unwrap_or_default();
        for tool in theirs
            .exclude
            .iter()
            .filter(|it| !settings.exclude.contains(it))
        {
            self.add_rule(&file.scope, Effect::Deny, &callable_name(name, tool))?;
        }
        for list in &theirs.includes {
            let is_within = |ours: &Vec<String>| ours.iter().all(|tool| list.contains(tool));
            if !settings.includes.iter().any(is_within) {
                self.narrow(file, name, list, &settings.includes)?;
            }
        }
        Ok(())
    }

    /// Has toolbind's entry offer only the tools that are on the host's list and on its own.
    fn narrow(
        &mut self,
        file: &HostFile,
        name: &str,
        theirs: &[String],
        ours: &[Vec<String>],
    ) -> Result<(), HostError> {
        let is_shared = matches!(file.scope, Scope::Project(_));
        let server = quoted(name);
        if self.our_entry(&file.scope, name)?.is_none() || (is_shared && self.is_private) {
            self.warn(
                file,
                &format!("the list of the only tools of {server} is left out"),
            );
            return Ok(());
        }
        let mut tools = theirs.to_vec();
        tools.retain(|tool| {
            ours.iter()
                .all(|list| list.iter().any(|it| glob_matches(it, tool)))
        });
        let config = file.scope.config(&self.sources.folders);
        let change = format!("limit {server} to {} in {config}", quoted_list(&tools));
        if !self.is_dry_run {
            check_write(&config.path, &self.sources.folders)?;
            config.set_of_server(name, "includeTools", tools.into())?;
        }
        self.report.changes.push(change);
        Ok(())
    }

    fn add_rule(&mut self, scope: &Scope, effect: Effect, pattern: &str) -> Result<(), HostError> {
        let target = match scope {
            Scope::Project(folder) if self.is_private => Scope::Local(folder.clone()),
            _ => scope.clone(),
        };
        for known in [&Scope::User, scope, &target] {
            let mut rules = self.ours(known)?.rules.iter();
            if rules.any(|it| it.pattern == pattern && it.effect >= effect) {
                return Ok(());
            }
        }
        let config = target.config(&self.sources.folders);
        if !self.is_dry_run {
            check_write(&config.path, &self.sources.folders)?;
            config.add_rule(effect, pattern)?;
        }
        let rule = Rule::new(effect, pattern);
        self.report.changes.push(format!("add {rule} to {config}"));
        self.ours(&target)?.rules.push(rule);
        Ok(())
    }

    fn servers(&mut self, files: &[HostFile]) -> Result<(), HostError> {
        for file in files {
            let is_ours_too = file.config.path == file.scope.config(&self.sources.folders).path;
            for entry in &file.config.servers {
                let only_switches = entry.lost_target().is_some() && entry.is_disabled;
                if !is_ours_too && !only_switches && !entry.is_toolbind() {
                    self.server(file, entry)?;
                }
            }
        }
        Ok(())
    }

    fn server(&mut self, file: &HostFile, entry: &ServerEntry) -> Result<(), HostError> {
        let name = quoted(&entry.name);
        let config = file.scope.config(&self.sources.folders);
        let (copy, notes) = match copy_of(entry, &file.scope) {
            Ok(copy) => copy,
            Err(reason) => {
                self.warn(file, &format!("the server {name} is left out: {reason}"));
                return Ok(());
            }
        };
        let parsed = ServerEntry::parse(&entry.name, &copy, &config.path, Owner::User);
        if let Some(ours) = self.our_entry(&file.scope, &entry.name)? {
            if !ours.has_target_of(&parsed) {
                self.warn(
                    file,
                    &format!("the server {name} is left out: {config} has another of that name"),
                );
            } else if ours.is_disabled != parsed.is_disabled {
                self.warn(
                    file,
                    &format!("the server {name} is switched otherwise in {config}, and stays so"),
                );
            }
            return Ok(());
        }
        if !self.is_dry_run {
            check_write(&config.path, &self.sources.folders)?;
            config.add(&entry.name, copy)?;
        }
        let state = if parsed.is_disabled {
            ", switched off,"
        } else {
            ""
        };
        self.report
            .changes
            .push(format!("add the server {name}{state} to {config}"));
        for note in notes {
            self.warn(file, &format!("in the server {name}, {note}"));
        }
        self.ours(&file.scope)?.servers.push(parsed);
        Ok(())
    }

    fn warn(&mut self, file: &HostFile, note: &str) {
        let warning = format!("{}: {note}", file.config.path.display());
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }
}

/// The entry as toolbind's config gets it, and what differs from the host's.
pub(super) fn copy_of(entry: &ServerEntry, scope: &Scope) -> Result<(Value, Vec<String>), String> {
    let (mut copy, mut notes) = entry.portable().map_err(|error| error.to_string())?;
    if let Scope::Project(_) = scope {
        if entry.is_disabled {
            return Err(
                "it is switched off, and Claude Code would start it from `.mcp.json`".into(),
            );
        }
        let variables = replace_secrets(&entry.name, &mut copy);
        if !variables.is_empty() {
            notes.push(format!(
                "what may be a secret is not copied into the project; set {} to its value",
                quoted_list(variables)
            ));
        }
    }
    Ok((copy, notes))
}

/// A restriction that spans two scopes holds where both do, and is no more public than its own.
fn narrower<'a>(of_restriction: &'a Scope, of_server: &'a Scope) -> &'a Scope {
    match (of_restriction, of_server) {
        (Scope::User, Scope::Local(_)) => of_server,
        _ => of_restriction,
    }
}

/// Whether a host's rule may be about a server that we could take over, and not
/// about its own tools, its connectors or toolbind.
fn concerns_servers(rule: &Rule, host: &AgentHost) -> bool {
    let pattern = rule.reference();
    if pattern == "*" || is_for_gateway(pattern) {
        return false;
    }
    match pattern.strip_prefix(CALLABLE_PREFIX) {
        Some(rest) => !rest.starts_with(CONNECTOR_PREFIX),
        None if pattern.starts_with(SERVER_PREFIX) => true,
        // Elsewhere, a bare name is that of any server's tool.
        None => host.format != Format::Claude && !pattern.contains("shell_command"),
    }
}

fn is_for_gateway(pattern: &str) -> bool {
    let mut words = pattern
        .split(['_', ':'])
        .filter(|it| !["", "mcp", "mcp-server"].contains(it));
    words.next() == Some(GATEWAY_NAME)
}
