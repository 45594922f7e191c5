//! Carries a host's restrictions into toolbind's configs. They stop matching in
//! the host once a server is behind toolbind.

use toolbind_reference::hosts::Format;
use toolbind_reference::{
    AgentHost, CALLABLE_PREFIX, CONNECTOR_PREFIX, SERVER_PREFIX, callable_name,
};
use toolbind_registry::text::{glob_matches, quoted};
use toolbind_registry::{ACTIVATE_SKILL, BROKER_NAME, Effect, READ_SKILL_FILE, Rule};

use super::files::{HostFile, Scope};
use super::ours::Ours;
use crate::config::ServerEntry;
use crate::error::HostError;

pub(super) struct Carrier<'a, 'b> {
    pub(super) ours: &'a mut Ours<'b>,
    pub(super) host: &'a AgentHost,
    pub(super) files: &'a [HostFile],
    /// The name that the host has had for toolbind so far.
    pub(super) gateway: &'a str,
    /// Whether the host's rules for toolbind's own tools are about to stop matching too.
    pub(super) takes_gateways_rules: bool,
    /// Whether a project's restrictions go to the user's config, so that no shared file changes.
    pub(super) is_private: bool,
}

impl Carrier<'_, '_> {
    pub(super) fn carry(mut self) -> Result<(), HostError> {
        for file in self.files {
            for rule in file
                .config
                .rules
                .iter()
                .filter(|it| it.effect != Effect::Allow)
            {
                if let Some(pattern) = self.in_our_words(rule) {
                    self.add_rule(&file.scope, rule.effect, &pattern)?;
                }
            }
            self.lists_of_servers(file)?;
            for entry in file.config.servers.iter().filter(|it| !it.is_toolbind()) {
                self.filters(file, entry)?;
                self.inherited_filters(file, entry)?;
            }
            for note in &file.config.left_out.restrictions {
                self.ours.warn(file, note);
            }
            if file.document["hooks"].to_string().contains("mcp_") {
                let note = "a hook names MCP tools, which have other names behind toolbind";
                self.ours.warn(file, note);
            }
        }
        Ok(())
    }

    /// `None` for a rule about the host's own tools, its connectors, or toolbind as it is listed.
    fn in_our_words(&self, rule: &Rule) -> Option<String> {
        let reference = rule.reference();
        let spelling = &self.host.spelling;
        let whole_gateway = [CALLABLE_PREFIX, SERVER_PREFIX].map(|it| [it, self.gateway].concat());
        if reference == "*" || whole_gateway.iter().any(|it| it == reference) {
            return None;
        }
        match spelling.tool_of(&rule.pattern, self.gateway) {
            Some("*" | ACTIVATE_SKILL | BROKER_NAME | READ_SKILL_FILE) => return None,
            Some(listed) if listed.contains("__") => {
                return self
                    .takes_gateways_rules
                    .then(|| [CALLABLE_PREFIX, listed].concat());
            }
            _ => {}
        }
        let is_for_servers = match reference.strip_prefix(CALLABLE_PREFIX) {
            Some(rest) if rest.starts_with(CONNECTOR_PREFIX) => {
                let mut servers = self.files.iter().flat_map(|it| &it.config.servers);
                servers.any(|it| rest.starts_with(&it.name))
            }
            Some(_) => true,
            None if reference.starts_with(SERVER_PREFIX) => true,
            // Elsewhere, a bare name is that of any server's tool.
            None => self.host.format != Format::Claude && !reference.contains("shell_command"),
        };
        is_for_servers.then(|| rule.pattern.clone())
    }

    /// Denies the servers that the file's lists leave out.
    fn lists_of_servers(&mut self, file: &HostFile) -> Result<(), HostError> {
        let mut left_out = Vec::new();
        for other in self.files.iter().filter(|it| it.scope.meets(&file.scope)) {
            let servers = other.config.servers.iter();
            let off = servers.filter(|it| file.config.switches_off(it) && !it.is_toolbind());
            left_out.extend(off.map(|it| (other.scope.clone(), it.name.clone())));
        }
        let mut unlisted = Vec::new();
        for (scope, entry) in self.ours.servers().filter(|(it, _)| it.meets(&file.scope)) {
            if file.config.forbids(entry) {
                left_out.push((scope.clone(), entry.name.clone()));
            } else if file.config.switches_off(entry)
                && left_out.iter().all(|it| it.1 != entry.name)
            {
                unlisted.push(quoted(&entry.name));
            }
        }
        for name in unlisted {
            let note = format!("its list of the only servers lacks {name}, which toolbind has");
            self.ours.warn(file, &note);
        }
        for (of_server, name) in left_out {
            // One project's private server must not cost all others their namesakes.
            let is_one_projects = file.scope == Scope::User && matches!(of_server, Scope::Local(_));
            let scope = if is_one_projects {
                &of_server
            } else {
                &file.scope
            };
            self.add_rule(scope, Effect::Deny, &[SERVER_PREFIX, &name].concat())?;
        }
        Ok(())
    }

    /// A new server brings its filters along. These are for one that toolbind has, or
    /// for an entry that only changes another file's.
    fn filters(&mut self, file: &HostFile, entry: &ServerEntry) -> Result<(), HostError> {
        let name = &entry.name;
        let in_scope = self.ours.server(&file.scope, name)?;
        let ours = in_scope.clone().or(self.ours.server(&Scope::User, name)?);
        let is_partial = entry.lost_target().is_some();
        let Some(theirs) = entry.written_settings() else {
            return Ok(());
        };
        if is_partial && entry.is_disabled {
            self.add_rule(&file.scope, Effect::Deny, &[SERVER_PREFIX, name].concat())?;
        }
        let settings = match &ours {
            Some(ours) => ours.written_settings().unwrap_or_default(),
            None if is_partial => Default::default(),
            None => return Ok(()),
        };
        let server = quoted(name);
        if !is_partial && entry.is_disabled && ours.is_some_and(|it| !it.is_disabled) {
            let note =
                format!("the server {server} is off here, but toolbind serves it to every host");
            self.ours.warn(file, &note);
        }
        for tool in theirs
            .exclude
            .iter()
            .filter(|it| !settings.exclude.contains(it))
        {
            self.add_rule(&file.scope, Effect::Deny, &callable_name(name, tool))?;
        }
        let may_edit = in_scope.is_some() && self.scope_to_write(&file.scope) == file.scope;
        for mut list in theirs.includes {
            let is_within = |ours: &Vec<String>| ours.iter().all(|tool| list.contains(tool));
            if settings.includes.iter().any(is_within) {
                continue;
            }
            for ours in &settings.includes {
                list.retain(|tool| ours.iter().any(|glob| glob_matches(glob, tool)));
            }
            if may_edit {
                self.ours.limit_server(&file.scope, name, list)?;
            } else {
                self.ours.warn(
                    file,
                    &format!("the list of the only tools of {server} is left out"),
                );
            }
        }
        Ok(())
    }

    /// Codex and opencode lay a project's entry over the user's of that name. We take it alone.
    fn inherited_filters(&mut self, file: &HostFile, entry: &ServerEntry) -> Result<(), HostError> {
        let Scope::Project(folder) = &file.scope else {
            return Ok(());
        };
        if !matches!(self.host.format, Format::Codex | Format::Opencode) || entry.recipe().is_none()
        {
            return Ok(());
        }
        let users_files = self.files.iter().filter(|it| it.scope == Scope::User);
        let mut users = users_files.flat_map(|it| &it.config.servers);
        let Some(users) = users.find(|it| it.name == entry.name) else {
            return Ok(());
        };
        let private = Scope::Local(folder.clone());
        for tool in users.written_settings().unwrap_or_default().exclude {
            self.add_rule(&private, Effect::Deny, &callable_name(&entry.name, &tool))?;
        }
        let note = format!(
            "the server {} also has the keys of your own entry of that name; \
             only its disabled tools are carried",
            quoted(&entry.name)
        );
        self.ours.warn(file, &note);
        Ok(())
    }

    fn scope_to_write(&self, scope: &Scope) -> Scope {
        match scope {
            Scope::Project(folder) if self.is_private => Scope::Local(folder.clone()),
            _ => scope.clone(),
        }
    }

    fn add_rule(&mut self, scope: &Scope, effect: Effect, pattern: &str) -> Result<(), HostError> {
        if self.ours.has_rule(scope, &Rule::new(effect, pattern))? {
            return Ok(());
        }
        self.ours
            .add_rule(&self.scope_to_write(scope), effect, pattern)
    }
}
