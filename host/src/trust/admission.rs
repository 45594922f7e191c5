//! Which entries become servers, and which of them gets a name that two want.

use toolbind_registry::text::{quoted, underscored};
use toolbind_registry::{Code, Diagnostic, Plugin, Registry};

use super::approvals::Approvals;
use crate::config::{Config, Owner, ServerEntry};
use crate::project::is_same_file;
use crate::sources::Sources;

/// What became of a server's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// It is in the registry.
    Admitted,
    /// It is switched off.
    Disabled,
    /// It is the project's, and waits for `plugin approve`.
    Unapproved,
    /// Another server has its name.
    Shadowed,
}

/// A server's entry, and what became of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct PlannedServer {
    /// Its name in the registry. A plugin's server is renamed if its own is taken.
    pub name: String,
    /// The entry.
    pub entry: ServerEntry,
    /// Whether it is in use.
    pub admission: Admission,
    /// The plugin that it belongs to, or whose server it replaces.
    pub package: Option<String>,
    pub(crate) takes_allow_rules: bool,
    pub(crate) may_start: bool,
}

impl PlannedServer {
    fn new(entry: ServerEntry) -> Self {
        Self {
            name: entry.name.clone(),
            package: entry.plugin.as_ref().map(|plugin| plugin.name.clone()),
            entry,
            admission: Admission::Admitted,
            takes_allow_rules: true,
            may_start: false,
        }
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name
            && self.package == other.package
            && self.takes_allow_rules == other.takes_allow_rules
            && self.may_start == other.may_start
            && self.entry.is_same_as(&other.entry)
    }
}

/// Decides about each entry. They come weakest first: the plugins', the
/// user's, the project's. Gives the servers, and warnings about their names.
pub(crate) fn admit(
    entries: Vec<ServerEntry>,
    configs: &[&Config],
    approvals: Approvals,
    registry: &Registry,
    sources: &Sources,
) -> (Vec<PlannedServer>, Vec<Diagnostic>) {
    let mut admissions = Admissions {
        registry,
        approvals,
        servers: Vec::new(),
        warnings: Vec::new(),
    };
    for entry in entries {
        let mut server = PlannedServer::new(entry);
        let mut users_configs = configs.iter().filter(|config| config.owner == Owner::User);
        if server.entry.is_disabled || users_configs.any(|config| disables(config, &server)) {
            server.admission = Admission::Disabled;
        } else {
            admissions.admit(&mut server);
        }
        admissions.servers.push(server);
    }

    // A project may switch a plugin's server off, but only now that the names
    // are settled. Otherwise another server would step into its name, and into
    // the user's rules for it.
    for server in &mut admissions.servers {
        if configs.iter().any(|config| disables(config, server)) {
            server.admission = Admission::Disabled;
        }
        server.may_start = server.admission == Admission::Admitted
            && !is_of_untrusted_plugin(&server.entry, sources);
    }
    (admissions.servers, admissions.warnings)
}

/// Whether `disabledPlugins` has a plugin's server by either name, or its plugin.
fn disables(config: &Config, server: &PlannedServer) -> bool {
    let Some(plugin) = &server.entry.plugin else {
        return false;
    };
    let names = [&plugin.name, &server.entry.name, &server.name];
    names.iter().any(|name| config.disables(name))
}

fn is_of_untrusted_plugin(entry: &ServerEntry, sources: &Sources) -> bool {
    let Some(plugin) = &entry.plugin else {
        return false;
    };
    let untrusted = &sources.checked.untrusted_plugins;
    untrusted.iter().any(|it| is_same_file(it, &plugin.root))
}

struct Admissions<'a> {
    registry: &'a Registry,
    approvals: Approvals,
    /// Those that are decided so far.
    servers: Vec<PlannedServer>,
    warnings: Vec<Diagnostic>,
}

impl Admissions<'_> {
    fn admit(&mut self, server: &mut PlannedServer) {
        match server.entry.owner {
            Owner::Plugin => self.admit_plugin_entry(server),
            Owner::User => self.admit_user_entry(server),
            Owner::Project => self.admit_project_entry(server),
        }
    }

    /// A plugin's server replaces none. Where its name is taken, it gets the
    /// one that Claude Code would give it.
    fn admit_plugin_entry(&mut self, server: &mut PlannedServer) {
        let holder = self.holder(&server.name);
        if holder
            .as_ref()
            .is_some_and(|it| it.package == server.package)
        {
            server.admission = Admission::Shadowed;
        } else if holder.is_some() || self.is_the_programs(&server.name) {
            let package = server.package.as_deref().unwrap_or_default();
            server.name = underscored(&format!("plugin_{package}_{}", server.name));
        }
    }

    /// The user's server replaces any other, and steps into its plugin.
    fn admit_user_entry(&mut self, server: &mut PlannedServer) {
        if let Some(replaced) = self.shadow_holder(server) {
            server.package.clone_from(&replaced.package);
        } else if let Some(plugin) = self.linked_plugin(&server.name) {
            self.warn(
                server,
                &format!("replaces the linked one of `{}`", plugin.package),
            );
            server.package = Some(plugin.package.into());
        } else if self.is_the_programs(&server.name) {
            self.warn(server, "replaces the program's own");
        }
    }

    /// The project's server needs approval, and steps into no one's place.
    fn admit_project_entry(&mut self, server: &mut PlannedServer) {
        if !self.approvals.covers_server(&server.entry) {
            server.admission = Admission::Unapproved;
            return;
        }
        if self.is_the_programs(&server.name) {
            self.warn(
                server,
                "is ignored: a project's server never replaces a linked one",
            );
            server.admission = Admission::Shadowed;
            return;
        }
        self.shadow_holder(server);
        // The user's rules were written for their own server, even while that one is switched off.
        server.takes_allow_rules = !self.servers.iter().any(|it| it.name == server.name);
    }

    /// Takes the name from the server that has it so far, and gives that one.
    fn shadow_holder(&mut self, server: &PlannedServer) -> Option<&PlannedServer> {
        let index = self.servers.iter().position(|it| holds(it, &server.name))?;
        self.servers[index].admission = Admission::Shadowed;
        let replaced = &self.servers[index].entry;
        if replaced.owner != Owner::Plugin {
            let what = format!("replaces the one in {}", replaced.file.display());
            self.warn(server, &what);
        }
        Some(&self.servers[index])
    }

    fn holder(&self, name: &str) -> Option<&PlannedServer> {
        self.servers.iter().find(|server| holds(server, name))
    }

    fn linked_plugin(&self, server: &str) -> Option<&'static Plugin> {
        let mut plugins = self.registry.linked().plugins().iter().copied();
        plugins.find(|plugin| plugin.server == server)
    }

    /// Whether a linked plugin, or the program's run-time tools, have this name.
    fn is_the_programs(&self, server: &str) -> bool {
        self.linked_plugin(server).is_some() || self.registry.has_own_server(server)
    }

    fn warn(&mut self, server: &PlannedServer, what: &str) {
        let message = format!("the server {} {what}", quoted(&server.name));
        let warning = Diagnostic::warning(Code::ShadowedServer, message);
        self.warnings.push(warning.in_file(&server.entry.file));
    }
}

fn holds(server: &PlannedServer, name: &str) -> bool {
    server.name == name && server.admission == Admission::Admitted
}
