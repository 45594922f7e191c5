//! What a catalog is made from. A change edits a copy, and makes a new catalog
//! of that.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::clashes::{NameClash, TakenNames, rivals};
use crate::lookup::{Alias, ServerRecord, Servers};
use crate::rule::Rule;
use crate::tool::Tool;

/// What config files say about the registry, apart from their servers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileSettings {
    /// Their `permissions`.
    pub rules: Vec<Rule>,
    /// Their `aliases`.
    pub aliases: Vec<Alias>,
    /// The servers of the linked plugins that they switch off.
    pub disabled_servers: BTreeSet<String>,
    /// Their `disabledPlugins`. Skills come and go with these.
    pub disabled_plugins: BTreeSet<String>,
    /// Their servers that are not in use. A rule that names one is no typo.
    pub absent_servers: BTreeSet<String>,
}

/// Changes that take effect together: no call sees only some of them.
#[derive(Debug, Default)]
pub struct Update {
    /// Replaces all that came from files before. What was given in code stays.
    pub file_settings: Option<FileSettings>,
    /// Servers that were set before, and now go. Where one had replaced a
    /// server of the program's own, that one comes back.
    pub withdraw: Vec<String>,
    /// Servers to add or replace, each with all its tools.
    pub set: Vec<(ServerRecord, Vec<Tool>)>,
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub(crate) servers: Servers,
    /// The program's own servers that are replaced or switched off for now.
    set_aside: Servers,
    pub(crate) code_rules: Vec<Rule>,
    pub(crate) code_aliases: Vec<Alias>,
    pub(crate) files: FileSettings,
}

impl Contents {
    pub(super) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.code_rules.iter().chain(&self.files.rules)
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = &Alias> {
        self.code_aliases.iter().chain(&self.files.aliases)
    }

    /// Adds tools to their servers. One whose name is taken is left out.
    pub(crate) fn add_tools(&mut self, tools: impl IntoIterator<Item = Tool>) -> Vec<NameClash> {
        let tools = tools
            .into_iter()
            .map(|tool| self.give_server(tool))
            .collect();
        let clashes = self.admit(tools);
        self.set_aside_disabled();
        clashes
    }

    pub(crate) fn apply(&mut self, update: Update) -> Vec<NameClash> {
        if let Some(settings) = update.file_settings {
            self.files = settings;
        }
        self.set_aside_disabled();
        for name in &update.withdraw {
            if self.servers.get(name).is_some_and(|server| !server.is_own) {
                self.servers.remove(name);
            }
        }
        let mut new_tools = Vec::new();
        for (mut server, tools) in update.set {
            self.set_aside_if_own(&server.name);
            server.tools.clear();
            self.servers.insert(server.name.clone(), server);
            new_tools.extend(tools.into_iter().map(|tool| self.give_server(tool)));
        }
        let mut tools = self.bring_back_own_servers();
        tools.append(&mut new_tools);
        self.admit(tools)
    }

    /// Whether applying it would leave all as it is.
    pub(crate) fn is_unchanged_by(&self, update: &Update) -> bool {
        let settings = update.file_settings.as_ref();
        update.withdraw.is_empty()
            && update.set.is_empty()
            && settings.is_none_or(|settings| *settings == self.files)
    }

    /// Removes a server for good.
    pub(crate) fn remove_server(&mut self, name: &str) {
        self.servers.remove(name);
        self.set_aside.remove(name);
    }

    pub(crate) fn has_own_server(&self, name: &str) -> bool {
        self.set_aside.contains_key(name) || self.servers.get(name).is_some_and(|it| it.is_own)
    }

    fn set_aside_disabled(&mut self) {
        for name in self.files.disabled_servers.clone() {
            self.set_aside_if_own(&name);
        }
    }

    fn set_aside_if_own(&mut self, name: &str) {
        if self.servers.get(name).is_some_and(|server| server.is_own)
            && let Some(server) = self.servers.remove(name)
        {
            if let Some(earlier) = self.set_aside.get_mut(name) {
                // These tools were added while the server was switched off.
                earlier.tools.extend(server.tools);
            } else {
                self.set_aside.insert(name.into(), server);
            }
        }
    }

    /// Puts back each server whose name is free again, and gives its tools,
    /// which must be admitted anew.
    fn bring_back_own_servers(&mut self) -> Vec<Arc<Tool>> {
        let mut tools = Vec::new();
        for (name, mut server) in std::mem::take(&mut self.set_aside) {
            if self.servers.contains_key(&name) || self.files.disabled_servers.contains(&name) {
                self.set_aside.insert(name, server);
            } else {
                tools.append(&mut server.tools);
                self.servers.insert(name, server);
            }
        }
        tools
    }

    /// Makes sure that the tool's server exists, and gives the tool its package.
    fn give_server(&mut self, mut tool: Tool) -> Arc<Tool> {
        let binding = &mut tool.binding;
        match self.servers.get(&binding.server) {
            Some(server) if binding.package.is_none() => binding.package = server.package.clone(),
            Some(_) => {}
            None => {
                let server = ServerRecord::own(&binding.server, None);
                self.servers.insert(binding.server.clone(), server);
            }
        }
        Arc::new(tool)
    }

    fn admit(&mut self, tools: Vec<Arc<Tool>>) -> Vec<NameClash> {
        let growing = tools.iter().map(|tool| &*tool.binding.server).collect();
        let present = rivals(&self.servers, &growing);
        let mut taken = TakenNames::new(&self.servers, present.len() + tools.len());
        let mut clashes = Vec::new();
        for tool in &present {
            clashes.extend(taken.take(&tool.binding).err());
        }
        for tool in &tools {
            if let Err(clash) = taken.take(&tool.binding) {
                clashes.push(clash);
            } else if let Some(server) = self.servers.get_mut(&tool.binding.server) {
                server.tools.push(tool.clone());
            }
        }
        let all = self.servers.values_mut();
        for server in all.filter(|server| growing.contains(&*server.name)) {
            server
                .tools
                .sort_by(|a, b| a.binding.callable_name.cmp(&b.binding.callable_name));
        }
        clashes
    }
}
