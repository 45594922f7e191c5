//! From a plan to one change of the registry. All that can fail comes first.

use std::collections::BTreeSet;

use toolbind_bridge::{Bridge, PreparedServer, ServerSpec};
use toolbind_files::FileError;
use toolbind_registry::{Diagnostic, FileSettings, Registry, Update};

use crate::locks;
use crate::plan::Plan;
use crate::sources::{Purpose, Sources};
use crate::trust::{self, Admission, PlannedServer};

/// All that a plan changes, with its lock files read.
pub(crate) struct Commit {
    servers: Vec<PreparedServer>,
    update: Update,
}

impl Commit {
    /// `previous` is the plan that the registry has now.
    pub(crate) fn prepare(
        plan: &Plan,
        previous: &Plan,
        registry: &Registry,
        sources: &Sources,
    ) -> Result<Self, FileError> {
        let mut specs = Vec::new();
        for server in servers_to_list(plan, registry, sources) {
            specs.push(server_spec(server, sources));
        }
        let withdraw = servers_to_list(previous, registry, sources)
            .into_iter()
            .map(|server| server.name.clone())
            .collect();
        let update = Update {
            file_settings: Some(file_settings(plan, registry)),
            withdraw,
            set: Vec::new(),
        };
        let servers = PreparedServer::all(specs)?;
        Ok(Self { servers, update })
    }

    /// Changes the registry in one step, and gives the tools that were left out.
    pub(crate) fn apply(self, bridge: &Bridge) -> Vec<Diagnostic> {
        bridge.commit(self.servers, self.update)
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
        spec.lock = Some(locks::spec(entry, &sources.folders));
    }
    spec
}

fn file_settings(plan: &Plan, registry: &Registry) -> FileSettings {
    let mut settings = FileSettings::default();
    for config in &plan.configs {
        settings.rules.extend_from_slice(&config.rules);
        settings.aliases.extend(trust::aliases(config));
    }
    settings.disabled_servers = disabled_servers(plan, registry);
    settings
}

fn disabled_servers(plan: &Plan, registry: &Registry) -> BTreeSet<String> {
    let plugins = registry.linked().plugins().iter();
    let disabled = plugins.filter(|plugin| plan.disables_linked(plugin));
    disabled.map(|plugin| plugin.server.into()).collect()
}
