//! From a plan to one change of the registry. All that can fail comes first.

use std::collections::BTreeSet;

use toolbind_bridge::{Bridge, PreparedServer, ServerSpec};
use toolbind_files::FileError;
use toolbind_registry::{Diagnostic, FileSettings, Registry, Update};

use crate::lock_files;
use crate::plan::Plan;
use crate::sources::{Purpose, Sources};
use crate::trust::{self, Admission, PlannedServer};

/// Which of the servers that stay are made anew.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restart {
    All,
    /// Those whose entry has changed. The others keep their process and its state.
    Changed,
}

/// All that a plan changes, with its lock files read.
pub(crate) struct Commit {
    /// New, or made anew.
    servers: Vec<PreparedServer>,
    /// These only take their lock's record again.
    unchanged: Vec<PreparedServer>,
    update: Update,
    lock_errors: Vec<FileError>,
}

impl Commit {
    /// `previous` is the plan that the registry has now.
    pub(crate) fn new(
        plan: &Plan,
        previous: &Plan,
        restart: Restart,
        registry: &Registry,
        sources: &Sources,
    ) -> Self {
        let listed = servers_to_list(plan, registry, sources);
        let mut leaving = servers_to_list(previous, registry, sources);
        let specs = listed.iter().map(|server| server_spec(server, sources));
        let (prepared, lock_errors) = PreparedServer::all(specs.collect());
        let mut commit = Self {
            servers: Vec::new(),
            unchanged: Vec::new(),
            update: Update::default(),
            lock_errors,
        };
        for (server, prepared) in listed.iter().zip(prepared) {
            match leaving.iter().position(|it| it.is_same_as(server)) {
                Some(index) if restart == Restart::Changed => {
                    leaving.remove(index);
                    commit.unchanged.push(prepared);
                }
                _ => commit.servers.push(prepared),
            }
        }
        commit.update.withdraw = leaving.iter().map(|it| it.name.clone()).collect();
        commit.update.file_settings = Some(file_settings(plan, &listed, registry));
        commit
    }

    pub(crate) fn unless_a_lock_is_broken(mut self) -> Result<Self, FileError> {
        match self.lock_errors.pop() {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }

    /// Where a lock file is broken or gone, its servers keep the records that
    /// they have. Gives what is wrong with those files.
    pub(crate) fn keep_last_good_locks(&mut self, bridge: &Bridge) -> Vec<FileError> {
        let mut errors = std::mem::take(&mut self.lock_errors);
        for server in self.servers.iter_mut().chain(&mut self.unchanged) {
            errors.extend(bridge.keep_last_good_record(server));
        }
        errors
    }

    /// The servers that go, or are made anew.
    pub(crate) fn withdrawn(&self) -> &[String] {
        &self.update.withdraw
    }

    /// Changes the registry in one step. Gives the tools that were left out,
    /// and the servers that a lock lacks.
    pub(crate) fn apply(self, bridge: &Bridge) -> Vec<Diagnostic> {
        let all = self.servers.iter().chain(&self.unchanged);
        let mut warnings: Vec<_> = all.filter_map(PreparedServer::missing_record).collect();
        warnings.extend(bridge.commit(self.servers, self.update));
        bridge.take_records(self.unchanged);
        warnings
    }
}

/// A check also lists the servers that wait for approval, from their locks,
/// where no other server has their name.
fn servers_to_list<'a>(
    plan: &'a Plan,
    registry: &Registry,
    sources: &Sources,
) -> Vec<&'a PlannedServer> {
    let mut servers: Vec<_> = plan.admitted().collect();
    if let Some(only) = &sources.only_server {
        servers.retain(|server| server.name == *only);
    }
    if sources.purpose != Purpose::Check {
        return servers;
    }
    let disabled = disabled_servers(plan, registry);
    for waiting in plan.servers_that_are(Admission::Unapproved) {
        let name = &waiting.name;
        let is_the_programs = registry.has_own_server(name) && !disabled.contains(name);
        if !is_the_programs && !servers.iter().any(|server| server.name == *name) {
            servers.push(waiting);
        }
    }
    servers
}

fn server_spec(server: &PlannedServer, sources: &Sources) -> ServerSpec {
    let entry = &server.entry;
    let mut spec = ServerSpec::new(&server.name, &entry.file, entry.clone());
    spec.package.clone_from(&server.package);
    spec.takes_allow_rules = server.takes_allow_rules;
    spec.may_start = server.may_start;
    if server.name != entry.name {
        spec.original_name = Some(entry.name.clone());
    }
    // Without its filters, a locked server would list the tools that they hide.
    if let Some(settings) = entry.settings() {
        spec.settings = settings.clone();
        spec.lock = Some(lock_files::spec(entry, &sources.folders));
    }
    spec
}

fn file_settings(plan: &Plan, listed: &[&PlannedServer], registry: &Registry) -> FileSettings {
    let mut settings = FileSettings::default();
    for config in plan.all_configs() {
        settings.rules.extend_from_slice(&config.rules);
        settings.aliases.extend(trust::aliases(config));
        settings.absent_servers.extend(config.server_names());
    }
    let planned = plan.servers.iter().map(|server| server.name.clone());
    settings.absent_servers.extend(planned);
    for server in listed {
        settings.absent_servers.remove(&server.name);
    }
    settings.disabled_servers = disabled_servers(plan, registry);
    settings.disabled_plugins = plan.disabled_plugins().cloned().collect();
    settings
}

fn disabled_servers(plan: &Plan, registry: &Registry) -> BTreeSet<String> {
    let plugins = registry.linked().plugins().iter();
    let disabled = plugins.filter(|plugin| plan.disables_linked(plugin));
    disabled.map(|plugin| plugin.server.into()).collect()
}
