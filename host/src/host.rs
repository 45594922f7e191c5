//! A registry, together with what the files add to it.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;
use toolbind_bridge::{Bridge, LockMode, Status};
use toolbind_registry::{Builder, Code, Diagnostic, Registry, lock};
use toolbind_skills::{Skill, SkillStore};

use crate::commit::{Commit, Restart};
use crate::error::HostError;
use crate::plan::Plan;
use crate::sources::Sources;
use crate::trust::Approvals;
use crate::{check, lock_files, skills};

/// How long a server's successor waits for it to end.
const HANDOVER_TIME: Duration = Duration::from_secs(1);

/// A registry with everything that the config files add to it: rules, aliases
/// and outside servers.
///
/// ```no_run
/// use toolbind::{Host, host::Sources, link};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::Diagnostic> {
/// let host = Host::load(link![wordcount], Sources::standard()?)?;
/// for failure in host.bridge().discover().await {
///     eprintln!("{failure}");
/// }
/// for tool in host.registry().catalog().tools() {
///     println!("{}", tool.binding().callable_name);
/// }
/// host.bridge().shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Host {
    registry: Registry,
    bridge: Bridge,
    sources: Sources,
    plan: Mutex<Arc<Plan>>,
    /// Makes reloads take turns.
    pub(crate) reloading: tokio::sync::Mutex<()>,
    #[cfg(feature = "remote")]
    remotes: Vec<toolbind_remote::RemoteHost>,
}

impl Host {
    /// Reads the files and builds the registry. `plugins` is a `link![…]` list
    /// or a [`Builder`].
    ///
    /// It starts no server: one starts at its first call, or with
    /// [`Bridge::discover`].
    pub fn load(plugins: impl Into<Builder>, sources: Sources) -> Result<Self, HostError> {
        let registry = plugins.into().build()?;
        let mut plan = Plan::read(&sources, &registry)?;
        let bridge = Bridge::new(&registry, sources.folders.clone());
        let commit = Commit::new(&plan, &Plan::default(), Restart::All, &registry, &sources)
            .unless_a_lock_is_broken()?;
        plan.diagnostics.extend(commit.apply(&bridge));
        #[cfg(feature = "remote")]
        let remotes = crate::remotes::admit(&mut plan, &registry, &bridge, &sources)?;
        Ok(Self {
            registry,
            bridge,
            sources,
            plan: Mutex::new(Arc::new(plan)),
            reloading: tokio::sync::Mutex::default(),
            #[cfg(feature = "remote")]
            remotes,
        })
    }

    /// Reads the files again, and reconnects all servers: `/mcp-reload`. Gives
    /// the servers that failed.
    ///
    /// Servers, rules, aliases and disabled plugins change in one step, and
    /// calls in flight finish. If a file cannot be read, nothing changes.
    pub async fn reload(&self) -> Result<Vec<Diagnostic>, HostError> {
        let turn = self.reloading.lock().await;
        let plan = Plan::read(&self.sources, &self.registry)?;
        let commit = Commit::new(
            &plan,
            &self.plan(),
            Restart::All,
            &self.registry,
            &self.sources,
        )
        .unless_a_lock_is_broken()?;
        // A server may hold a port or a file that its successor needs.
        self.bridge.stop_idle().await;
        self.apply(commit, plan);
        drop(turn);
        Ok(self.bridge.discover().await)
    }

    /// The plan stays locked, so that whoever hears of the new catalog finds the new plan.
    fn apply(&self, commit: Commit, mut plan: Plan) {
        let mut current = lock(&self.plan);
        plan.diagnostics.extend(commit.apply(&self.bridge));
        *current = Arc::new(plan);
    }

    /// Commits at once, since a restriction must not wait for a process to end.
    /// The new servers start in the background, once the old ones are gone.
    pub(crate) fn start_changed(&self, commit: Commit, plan: Plan) {
        let withdrawn = commit.withdrawn().to_vec();
        let ending = self.bridge.end_after_calls(&withdrawn);
        self.apply(commit, plan);
        let bridge = self.bridge.clone();
        // Whoever watches hears of the failures.
        tokio::spawn(async move {
            let mut ending = pin!(ending);
            let has_ended = timeout(HANDOVER_TIME, &mut ending).await.is_ok();
            bridge
                .connect_where(|it| it.tools.is_none() && it.status == Status::Idle)
                .await;
            // A start may have failed for want of a port that the old process still held.
            if !has_ended {
                ending.await;
                bridge
                    .connect_where(|it| it.tools.is_none() && withdrawn.contains(&it.name))
                    .await;
            }
        });
    }

    /// The registry.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The outside servers: to list, start, reconnect or stop them.
    pub fn bridge(&self) -> &Bridge {
        &self.bridge
    }

    /// The host's end for each config that has `remotePlugins`.
    #[cfg(feature = "remote")]
    pub fn remotes(&self) -> &[toolbind_remote::RemoteHost] {
        &self.remotes
    }

    /// Where it finds its files.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// What the files said when they were last read, and what came of it.
    pub fn plan(&self) -> Arc<Plan> {
        lock(&self.plan).clone()
    }

    /// What deserves a look now: parts of the files that are ignored, servers
    /// that have failed, tools that are left out, and rules that match nothing.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let plan = self.plan();
        let mut problems = plan.diagnostics.clone();
        for server in self.bridge.list() {
            problems.extend(server.diagnostics);
            if let Status::Failed(reason) = server.status
                && let Some(planned) = plan.admitted().find(|it| it.name == server.name)
            {
                let failure = Diagnostic::warning(Code::ServerFailed, reason);
                problems.push(failure.in_file(&planned.entry.file));
            }
        }
        problems.extend(self.registry.catalog().idle_rules());
        problems
    }

    /// Loads the skills: of named folders, of plugins, of the project and of
    /// the home folder.
    pub fn skills(&self) -> Result<SkillStore, HostError> {
        Ok(skills::load(&self.registry, &self.plan(), &self.sources)?)
    }

    /// The same, with the embedded and the usual ones also where `check` was given paths.
    #[doc(hidden)]
    pub fn usual_skills(&self) -> Result<SkillStore, HostError> {
        let mut sources = self.sources.clone();
        sources.only_named_skills = false;
        sources
            .checked
            .repositories
            .retain(|it| !self.sources.is_project(it));
        Ok(skills::load(&self.registry, &self.plan(), &sources)?)
    }

    /// Lets the `allowed-tools` of a project's skill count, for as long as none
    /// of its files changes.
    pub fn approve_skill(&self, skill: &Skill) -> Result<(), HostError> {
        Ok(Approvals::approve_skill(&self.sources, skill)?)
    }

    /// Everything that `toolbind check` reports. It starts no server.
    pub fn check(&self) -> Result<Vec<Diagnostic>, HostError> {
        Ok(self.check_with(&self.skills()?))
    }

    /// The same, with its skills loaded already.
    #[doc(hidden)]
    pub fn check_with(&self, skills: &SkillStore) -> Vec<Diagnostic> {
        let plan = self.plan();
        let mut found = plan.diagnostics.clone();
        found.extend(check::unusable_servers(&plan));
        for server in self.bridge.list() {
            found.extend(server.diagnostics);
        }
        found.extend(skills.check());
        found.extend(check::named_paths(&self.registry, &plan, &self.sources));
        found
    }

    /// Starts every server that is trusted, and reports those that did not start.
    pub async fn connect_all(&self) -> Vec<Diagnostic> {
        let mut found = check::untrusted_servers(&self.plan());
        found.extend(self.bridge.connect_where(|_| true).await);
        found
    }

    /// Starts every server and records its tools in the lock files. Gives each
    /// change as a warning, and each server that failed as an error.
    pub async fn lock(&self) -> Result<Vec<Diagnostic>, HostError> {
        let scope = lock_files::scope(&self.plan().configs, &self.sources.folders)?;
        Ok(self
            .bridge
            .compare_with_locks(&scope, LockMode::Write)
            .await?)
    }

    /// Like [`lock`](Self::lock), but it writes nothing. A server that waits
    /// for approval is an error too, since it could not be compared.
    pub async fn check_lock(&self) -> Result<Vec<Diagnostic>, HostError> {
        let plan = self.plan();
        let scope = lock_files::scope(&plan.configs, &self.sources.folders)?;
        let mut found = self
            .bridge
            .compare_with_locks(&scope, LockMode::Check)
            .await?;
        found.extend(check::unapproved_servers(&plan));
        Ok(found)
    }
}
