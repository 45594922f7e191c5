//! toolbind's own configs, while a host's settings are copied into them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use toolbind_files::{FileError, Folders};
use toolbind_registry::text::{quoted, quoted_list};
use toolbind_registry::{Effect, Rule};

use super::files::{HostFile, Scope};
use crate::config::{Config, ConfigFile, Owner, ServerEntry};
use crate::error::HostError;
use crate::trust::check_write;

/// What a command did or would do, for the user to read.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// Each change.
    pub changes: Vec<String>,
    /// What it could not do, and what the user has to.
    pub warnings: Vec<String>,
}

pub(super) struct Ours<'a> {
    pub(super) folders: &'a Folders,
    is_dry_run: bool,
    /// What each scope has, with what was added. A scope is read when it is first needed.
    scopes: BTreeMap<Scope, Settings>,
    pub(super) report: Report,
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) servers: Vec<ServerEntry>,
    rules: Vec<Rule>,
}

impl<'a> Ours<'a> {
    pub(super) fn new(folders: &'a Folders, is_dry_run: bool) -> Result<Self, HostError> {
        let mut ours = Self {
            folders,
            is_dry_run,
            scopes: BTreeMap::new(),
            report: Report::default(),
        };
        if let Some(users) = Scope::User.config(folders).read()? {
            let mut configs = users.sections(|_| true)?;
            configs.push(users);
            for config in configs {
                let scope = config.section.clone().map_or(Scope::User, Scope::Local);
                let Config { servers, rules, .. } = config;
                ours.scopes.insert(scope, Settings { servers, rules });
            }
        }
        Ok(ours)
    }

    pub(super) fn of(&mut self, scope: &Scope) -> Result<&mut Settings, HostError> {
        let mut settings = Settings::default();
        if let Scope::Project(_) = scope
            && !self.scopes.contains_key(scope)
            && let Some(config) = scope.config(self.folders).read()?
        {
            settings.servers = config.servers;
            settings.rules = config.rules;
        }
        Ok(self.scopes.entry(scope.clone()).or_insert(settings))
    }

    pub(super) fn server(
        &mut self,
        scope: &Scope,
        name: &str,
    ) -> Result<Option<ServerEntry>, HostError> {
        let mut servers = self.of(scope)?.servers.iter();
        Ok(servers.find(|it| it.name == name).cloned())
    }

    /// The servers of all scopes that were read.
    pub(super) fn servers(&self) -> impl Iterator<Item = (&Scope, &ServerEntry)> {
        let scopes = self.scopes.iter();
        scopes.flat_map(|(scope, it)| it.servers.iter().map(move |entry| (scope, entry)))
    }

    /// Whether this rule, or a stricter one of the same words, holds in this scope.
    pub(super) fn has_rule(&mut self, scope: &Scope, rule: &Rule) -> Result<bool, HostError> {
        for scope in [&Scope::User, scope] {
            let mut rules = self.of(scope)?.rules.iter();
            if rules.any(|it| it.pattern == rule.pattern && it.effect >= rule.effect) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn add_rule(
        &mut self,
        scope: &Scope,
        effect: Effect,
        pattern: &str,
    ) -> Result<(), HostError> {
        let rule = Rule::new(effect, pattern);
        if !self.has_rule(scope, &rule)? {
            self.change(scope, &format!("add {rule} to"), |it| {
                it.add_rule(effect, pattern)
            })?;
            self.of(scope)?.rules.push(rule);
        }
        Ok(())
    }

    pub(super) fn add_server(
        &mut self,
        scope: &Scope,
        name: &str,
        entry: Value,
    ) -> Result<(), HostError> {
        let parsed =
            ServerEntry::parse(name, &entry, &scope.config(self.folders).path, Owner::User);
        let state = if parsed.is_disabled {
            ", switched off,"
        } else {
            ""
        };
        let words = format!("add the server {}{state} to", quoted(name));
        self.change(scope, &words, |config| config.add(name, entry))?;
        self.of(scope)?.servers.push(parsed);
        Ok(())
    }

    pub(super) fn limit_server(
        &mut self,
        scope: &Scope,
        name: &str,
        tools: Vec<String>,
    ) -> Result<(), HostError> {
        let words = format!("limit {} to {} in", quoted(name), quoted_list(&tools));
        self.change(scope, &words, |it| {
            it.set_of_server(name, "includeTools", tools.into())
        })
    }

    fn change<T>(
        &mut self,
        scope: &Scope,
        words: &str,
        write: impl FnOnce(&ConfigFile) -> Result<T, FileError>,
    ) -> Result<(), HostError> {
        let config = scope.config(self.folders);
        if !self.is_dry_run {
            check_write(&config.path, self.folders)?;
            write(&config)?;
        }
        self.report.changes.push(format!("{words} {config}"));
        Ok(())
    }

    pub(super) fn warn(&mut self, file: &HostFile, note: &str) {
        let warning = format!("{}: {note}", file.config.path.display());
        if !self.report.warnings.contains(&warning) {
            self.report.warnings.push(warning);
        }
    }
}
