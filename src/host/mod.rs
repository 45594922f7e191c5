//! Assembles a registry, its outside servers and its skills from the user's and the project's files.

mod plan;
mod sources;

use std::sync::{Mutex, PoisonError};

pub use plan::{Admission, Plan};
pub use sources::{Purpose, Sources};
use toolbind_bridge::{Approvals, Bridge, Origin};
use toolbind_registry::{Builder, Diagnostic, Registry};
use toolbind_skills::{Scope, Skill, SkillStore};

/// A registry with everything that the config files add to it: rules, aliases and outside servers.
pub struct Host {
    registry: Registry,
    bridge: Bridge,
    sources: Sources,
    plan: Mutex<Plan>,
    #[cfg(feature = "remote")]
    remotes: Vec<toolbind_remote::RemoteHost>,
}

/// All that a skill can tell a model: its text, and each bundled file with its name.
fn content(skill: &Skill) -> impl Iterator<Item = Vec<u8>> {
    let file = |path: String| {
        [
            skill.read_file(&path).unwrap_or_default().into_owned(),
            path.into_bytes(),
        ]
    };
    std::iter::once_with(|| skill.files())
        .flatten()
        .flat_map(file)
        .chain([skill.source().into()])
}

impl Host {
    /// Reads the files and builds the registry. It starts no server: one starts at its first call,
    /// or with [`Bridge::discover`]. `plugins` is a `link![…]` list or a [`Builder`].
    pub fn load(plugins: impl Into<Builder>, sources: Sources) -> Result<Self, Diagnostic> {
        let mut builder = plugins.into();
        let mut plan = Plan::read(&sources, builder.linked())?;
        for config in &plan.configs {
            let is_project = config.origin == Origin::Project;
            builder = builder.rules(config.rules.clone());
            for (name, server) in &config.aliases {
                builder = if is_project {
                    builder.untrusted_alias(name, server)
                } else {
                    builder.alias(name, server)
                };
            }
        }
        for plugin in builder
            .linked()
            .plugins()
            .iter()
            .filter(|plugin| plan.disables(plugin.package) || plan.disables(plugin.server))
        {
            builder = builder.without(plugin.server);
        }
        let registry = builder
            .build()
            .map_err(|error| Diagnostic::error("registry", error.to_string()))?;
        let bridge = Bridge::new(&registry, sources.folders.clone());
        plan.admit(&bridge, &registry, &sources)?;
        #[cfg(feature = "remote")]
        let remotes = plan.admit_remotes(&bridge, &registry, &sources)?;
        Ok(Self {
            registry,
            bridge,
            sources,
            plan: plan.into(),
            #[cfg(feature = "remote")]
            remotes,
        })
    }

    /// The registry.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The outside servers: to list, start, reconnect or stop them.
    pub fn bridge(&self) -> &Bridge {
        &self.bridge
    }

    /// One host for each config that has `remotePlugins`.
    #[cfg(feature = "remote")]
    pub fn remotes(&self) -> &[toolbind_remote::RemoteHost] {
        &self.remotes
    }

    /// What the files say, and what came of it.
    pub fn plan(&self) -> Plan {
        self.plan
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Loads the skills: of named folders, of plugins, of the project and of the home folder.
    pub fn skills(&self) -> Result<SkillStore, Diagnostic> {
        let Sources {
            project, folders, ..
        } = &self.sources;
        let mut store = if self.sources.only_named_skills {
            SkillStore::empty(&self.registry)
        } else {
            SkillStore::new(&self.registry)
        };
        store.set_variable("CLAUDE_PROJECT_DIR", &project.to_string_lossy());
        self.sources.skills.iter().for_each(|root| store.load(root));
        let plan = self.plan();
        plan.plugins
            .iter()
            .filter(|plugin| !plan.disables(&plugin.name))
            .for_each(|plugin| store.load_plugin(plugin));
        // What lies in a user's home is not for a server's clients.
        if !self.sources.only_named_skills && self.sources.purpose != Purpose::Serve {
            if project.canonicalize().ok() != folders.home.canonicalize().ok() {
                store.load_standard(project, Scope::Project);
            }
            store.load_standard(&folders.home, Scope::User);
            let approvals = Approvals::load(folders, project)?;
            store.approve(|skill| approvals.covers("skill", skill.name(), content(skill)));
        }
        Ok(store)
    }

    /// Lets the `allowed-tools` of a project's skill count, for as long as none of its files changes.
    pub fn approve_skill(&self, skill: &Skill) -> Result<(), Diagnostic> {
        Approvals::load(&self.sources.folders, &self.sources.project)?.record(
            "skill",
            skill.name(),
            content(skill),
        )
    }

    /// Everything that `toolbind check` reports. It starts no server.
    pub fn check(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let plan = self.plan();
        let mut found = plan.diagnostics;
        for (server, _) in plan.servers.iter().filter(|(_, admission)| {
            matches!(admission, Admission::Admitted | Admission::Unapproved)
        }) {
            // A variable that is unset here may be set where the server runs.
            let message = server.problem().map(|cause| {
                format!(
                    "the server {} cannot be used: {cause}",
                    crate::text::quoted(&server.name)
                )
            });
            found.extend(message.map(|message| {
                Diagnostic::warning("unusable-server", message).in_file(&server.file)
            }));
        }
        found.extend(
            self.bridge
                .list()
                .into_iter()
                .flat_map(|server| server.diagnostics),
        );
        found.extend(self.skills()?.check());
        Ok(found)
    }

    /// Reads the servers and rules from the files again, and reconnects them all: `/mcp-reload`.
    /// Gives the servers that failed. Calls in flight finish. If a file cannot be read, nothing
    /// changes. Aliases stay as they were loaded.
    pub async fn reload(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let mut plan = Plan::read(&self.sources, self.registry.linked())?;
        let names = |plan: &Plan| {
            plan.admitted()
                .map(|server| server.name.clone())
                .collect::<Vec<_>>()
        };
        let before = names(&self.plan());
        self.registry
            .set_file_rules(plan.configs.iter().flat_map(|config| config.rules.clone()));
        // A server may hold a port or a file that its successor needs.
        self.bridge.stop_idle().await;
        plan.admit(&self.bridge, &self.registry, &self.sources)?;
        let after = names(&plan);
        before
            .iter()
            .filter(|name| !after.contains(name))
            .for_each(|name| self.bridge.remove(name));
        *self.plan.lock().unwrap_or_else(PoisonError::into_inner) = plan;
        Ok(self.bridge.discover().await)
    }

    /// Starts every server and compares its tools with the lock files; with `write`, records them.
    /// Each difference is a warning, and each server that failed is an error.
    pub async fn lock(&self, write: bool) -> Result<Vec<Diagnostic>, Diagnostic> {
        let Plan {
            configs, servers, ..
        } = self.plan();
        // A clone could point its lock at the user's own, and have those records dropped.
        let project_lock = self.sources.project.join("toolbind.lock");
        if project_lock.is_symlink() && configs.iter().any(|it| it.origin == Origin::Project) {
            let message = "a project's lock file must not be a link; remove it";
            return Err(Diagnostic::error("bad-file", message).in_file(project_lock));
        }
        let configs: Vec<_> = configs
            .into_iter()
            .map(|config| {
                (
                    config.path,
                    config.servers.into_iter().map(|it| it.name).collect(),
                )
            })
            .collect();
        let mut found = self.bridge.lock(&configs, write).await?;
        // A fresh clone has no approvals, and a check that compared nothing must not pass.
        let unchecked = servers
            .iter()
            .filter(|it| !write && it.1 == Admission::Unapproved);
        found.extend(unchecked.map(|(server, _)| {
            let message = format!(
                "the server {} was not checked; approve it, or trust the file with `--config .mcp.json`",
                crate::text::quoted(&server.name)
            );
            Diagnostic::error("unapproved-server", message).in_file(&server.file)
        }));
        Ok(found)
    }
}

impl Plan {
    fn admit(
        &mut self,
        bridge: &Bridge,
        registry: &Registry,
        sources: &Sources,
    ) -> Result<(), Diagnostic> {
        let admitted: Vec<_> = self.admitted().cloned().collect();
        self.diagnostics.extend(bridge.add(admitted)?);
        if sources.purpose == Purpose::Check {
            let waiting = self.servers.iter().filter(|(server, admission)| {
                *admission == Admission::Unapproved
                    && server.origin == Origin::Project
                    && registry.catalog().server(&server.name).is_none()
            });
            let waiting: Vec<_> = waiting.map(|(server, _)| server.clone()).collect();
            self.diagnostics.extend(bridge.add(waiting.clone())?);
            waiting
                .iter()
                .for_each(|server| bridge.forbid(&server.name));
        }
        Ok(())
    }

    #[cfg(feature = "remote")]
    fn admit_remotes(
        &mut self,
        bridge: &Bridge,
        registry: &Registry,
        sources: &Sources,
    ) -> Result<Vec<toolbind_remote::RemoteHost>, Diagnostic> {
        use toolbind_remote::{Audience, RemoteHost};

        let audience = if sources.purpose == Purpose::Serve {
            Audience::Outside
        } else {
            Audience::Agent
        };
        let configs = self.configs.iter().filter(|config| {
            config.document["remotePlugins"].is_object()
                && sources.takes_servers()
                && config.origin != Origin::Project
        });
        let remotes: Vec<_> = configs
            .map(|config| RemoteHost::new(registry, bridge, &config.path, audience))
            .collect();
        for remote in &remotes {
            self.diagnostics.extend(remote.sync()?);
        }
        Ok(remotes)
    }
}
