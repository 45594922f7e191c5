//! Which entries become servers, and which of them gets a name that two want.

use toolbind_files::FileError;
use toolbind_registry::text::{quoted, underscored};
use toolbind_registry::{Code, Diagnostic, Linked, Plugin};

use super::approvals::Approvals;
use super::check_targets::is_same_file;
use crate::config::{Owner, ServerEntry};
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
    fn new(entry: ServerEntry, admission: Admission) -> Self {
        Self {
            name: entry.name.clone(),
            package: entry.plugin.as_ref().map(|plugin| plugin.name.clone()),
            entry,
            admission,
            takes_allow_rules: true,
            may_start: false,
        }
    }
}

/// Takes the entries one by one, the weakest first: the plugins', the user's,
/// the project's.
pub(crate) struct Admissions<'a> {
    sources: &'a Sources,
    linked: Linked,
    approvals: Approvals,
    pub(crate) servers: Vec<PlannedServer>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl<'a> Admissions<'a> {
    /// Reads the approvals, if any of these entries will need one.
    pub(crate) fn new(
        entries: &[ServerEntry],
        sources: &'a Sources,
        linked: Linked,
    ) -> Result<Self, FileError> {
        let approvals = if entries.iter().any(|entry| entry.owner == Owner::Project) {
            Approvals::load(sources)?
        } else {
            Approvals::default()
        };
        Ok(Self {
            sources,
            linked,
            approvals,
            servers: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn add_disabled(&mut self, entry: ServerEntry) {
        self.servers
            .push(PlannedServer::new(entry, Admission::Disabled));
    }

    pub(crate) fn add(&mut self, entry: ServerEntry) {
        let mut server = PlannedServer::new(entry, Admission::Admitted);
        match server.entry.owner {
            Owner::Plugin => self.admit_plugins(&mut server),
            Owner::User => self.admit_users(&mut server),
            Owner::Project => self.admit_projects(&mut server),
        }
        server.may_start =
            server.admission == Admission::Admitted && !self.is_of_untrusted_plugin(&server.entry);
        self.servers.push(server);
    }

    /// A plugin's server replaces none. Where its name is taken, it gets the
    /// one that Claude Code would give it.
    fn admit_plugins(&mut self, server: &mut PlannedServer) {
        let is_linked = self.linked_plugin(&server.name).is_some();
        let holder = self.holder(&server.name);
        if holder
            .as_ref()
            .is_some_and(|it| it.package == server.package)
        {
            server.admission = Admission::Shadowed;
        } else if holder.is_some() || is_linked {
            let package = server.package.as_deref().unwrap_or_default();
            server.name = underscored(&format!("plugin_{package}_{}", server.name));
        }
    }

    /// The user's server replaces any other, and steps into its plugin.
    fn admit_users(&mut self, server: &mut PlannedServer) {
        if let Some(replaced) = self.shadow_holder(server) {
            server.package.clone_from(&replaced.package);
        } else if let Some(plugin) = self.linked_plugin(&server.name) {
            self.warn(
                server,
                &format!("replaces the linked one of `{}`", plugin.package),
            );
            server.package = Some(plugin.package.into());
        }
    }

    /// The project's server needs approval, and steps into no one's place.
    fn admit_projects(&mut self, server: &mut PlannedServer) {
        if !self.approvals.covers_server(&server.entry) {
            server.admission = Admission::Unapproved;
            return;
        }
        if self.linked_plugin(&server.name).is_some() {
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
        let mut plugins = self.linked.plugins().iter().copied();
        plugins.find(|plugin| plugin.server == server)
    }

    fn is_of_untrusted_plugin(&self, entry: &ServerEntry) -> bool {
        let Some(plugin) = &entry.plugin else {
            return false;
        };
        let untrusted = &self.sources.checked.untrusted_plugins;
        untrusted.iter().any(|it| is_same_file(it, &plugin.root))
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
