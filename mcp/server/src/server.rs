//! The settings of a server. A transport turns them into a running one.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use toolbind_files::Folders;
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::GATEWAY_NAME;
use toolbind_registry::{
    Code, Diagnostic, HostView, McpBinding, Registry, RuleKeeper, Signal, Tool, ToolNaming,
};
use toolbind_skills::SkillStore;

use crate::asker::Asker;
use crate::core::{Core, MAX_SKILL_READERS, MAX_SUBSCRIPTIONS};
use crate::listing::{BareNames, Lister, Selection, SkillSource, UsualNames};
use crate::prompt::Prompt;
use crate::questions::{Calls, Surroundings};
use crate::replies::Replies;
use crate::resource::Resource;
use crate::signer::Signer;
use crate::updates::ResourceUpdates;

const MIN_KEY_BYTES: usize = 16;

/// An MCP server for a registry and the skills that its plugins embed. All that
/// the registry's outside servers offer is served too.
///
/// ```no_run
/// use toolbind::{Registry, link, server::Server};
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let server = Server::new(Registry::new(link![wordcount])?).identity("words", "1.0.0");
///     Ok(server.run_stdio()?)
/// }
/// ```
#[must_use]
pub struct Server {
    registry: Registry,
    skills: SkillSource,
    /// The program's own, if it has one.
    naming: Option<Arc<ToolNaming<'static>>>,
    bare_names: BareNames,
    known_as: Option<Arc<str>>,
    asker: Asker,
    patience: Option<Duration>,
    spare_broker: Option<Arc<Tool>>,
    rule_keeper: Option<Arc<dyn RuleKeeper>>,
    selection: Option<Selection>,
    name: String,
    version: String,
    instructions: Option<String>,
    prompts: Vec<Prompt>,
    resources: Vec<Resource>,
    updates: Option<ResourceUpdates>,
    /// Without one, no other process can read our states.
    signer: Option<Signer>,
    spent_folder: Option<PathBuf>,
    ready: Signal,
}

/// A signing key is too short.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the signing key (TOOLBIND_SIGNING_KEY) needs at least {MIN_KEY_BYTES} random bytes")]
#[non_exhaustive]
pub struct WeakKeyError;

impl From<WeakKeyError> for Diagnostic {
    fn from(error: WeakKeyError) -> Self {
        Self::error(Code::WeakKey, error)
    }
}

impl Server {
    /// Lists tools as `server__tool`, since hosts add a prefix of their own. A
    /// program that has one plugin and nothing else lists bare names. A name
    /// that leaves no room for that prefix is cut, and ends in a hash.
    pub fn new(registry: Registry) -> Self {
        let only_plugin = match registry.linked().plugins() {
            [plugin] if registry.catalog().servers().count() == 1 => Some(*plugin),
            _ => None,
        };
        let ready = Signal::default();
        ready.raise();
        Self {
            skills: SkillSource::of(&registry),
            registry,
            naming: None,
            bare_names: only_plugin.map_or(BareNames::None, |it| BareNames::Of(it.server.into())),
            known_as: None,
            asker: Asker::default(),
            patience: None,
            spare_broker: None,
            rule_keeper: None,
            selection: None,
            name: only_plugin
                .map_or("toolbind", |plugin| plugin.server)
                .into(),
            version: only_plugin
                .map_or(env!("CARGO_PKG_VERSION"), |plugin| plugin.version)
                .into(),
            instructions: None,
            prompts: Vec::new(),
            resources: Vec::new(),
            updates: None,
            signer: None,
            spent_folder: None,
            ready,
        }
    }

    /// Sets the name and version that clients see.
    pub fn identity(mut self, name: &str, version: &str) -> Self {
        self.name = name.into();
        self.version = version.into();
        self
    }

    /// Says under which name the user has registered this server in their host.
    /// Skills and errors then give a known host's model the whole name of each
    /// tool, and otherwise the name that it ends with.
    pub fn known_as(mut self, name: &str) -> Self {
        self.known_as = Some(name.into());
        self
    }

    /// Sets who answers a default ask.
    pub fn asker(mut self, asker: Asker) -> Self {
        self.asker = asker;
        self
    }

    /// Lets a stdio client's user answer "always", and tells the others how to allow a tool.
    #[doc(hidden)]
    pub fn rule_keeper(mut self, keeper: impl RuleKeeper + 'static) -> Self {
        self.rule_keeper = Some(Arc::new(keeper));
        self
    }

    /// Sets how long a client's first requests wait for slow servers, whatever its host.
    #[doc(hidden)]
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Sets the broker for the servers that come too late for a host that lists only once.
    #[doc(hidden)]
    pub fn spare_broker(mut self, broker: Tool) -> Self {
        self.spare_broker = Some(broker.into());
        self
    }

    /// Lists every tool as `server__tool`, also while there is one server.
    #[doc(hidden)]
    pub fn with_server_names(mut self) -> Self {
        self.bare_names = BareNames::None;
        self
    }

    /// Lists only this server's tools, under their bare names.
    #[doc(hidden)]
    pub fn only_server(mut self, server: &str) -> Self {
        self.bare_names = BareNames::Only(server.into());
        self
    }

    /// What this host's model would call the tools, as they are now.
    #[doc(hidden)]
    pub fn view_from(self, host: &'static AgentHost) -> HostView {
        self.into_core().listing().view_from(Some(host))
    }

    /// Sets what a client tells its model about this server. It follows the line
    /// that names the servers and skills, and precedes all else.
    pub fn instructions(mut self, text: &str) -> Self {
        self.instructions = Some(text.into());
        self
    }

    /// Sets each tool's listed name. A tool that gets `None` is neither listed
    /// nor called directly.
    ///
    /// If two tools get one name, the one that had it first keeps it. The
    /// other is not listed, and a warning on stderr names both.
    pub fn naming(
        mut self,
        naming: impl Fn(&McpBinding) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.naming = Some(Arc::new(naming));
        self
    }

    /// Lists only these tools, such as a budget's pinned ones and its broker.
    /// They are chosen again whenever the catalog changes.
    pub fn listing(mut self, select: impl Fn() -> Vec<Arc<Tool>> + Send + Sync + 'static) -> Self {
        self.selection = Some(Box::new(select));
        self
    }

    /// Serves this store's skills in place of the embedded ones.
    pub fn skills(mut self, store: SkillStore) -> Self {
        self.skills = SkillSource::Fixed(store.into());
        self
    }

    /// Like [`skills`](Self::skills), but it asks again whenever the catalog changes.
    pub fn skills_from(
        mut self,
        current: impl Fn() -> Arc<SkillStore> + Send + Sync + 'static,
    ) -> Self {
        self.skills = SkillSource::Changing(Arc::new(current));
        self
    }

    /// Adds a prompt.
    pub fn prompt(mut self, prompt: Prompt) -> Self {
        self.prompts.push(prompt);
        self
    }

    /// Adds a resource, or a template for many.
    pub fn resource(mut self, resource: Resource) -> Self {
        self.resources.push(resource);
        self
    }

    /// Lets clients subscribe to the resources that were added here. They hear
    /// of each change that `updates` is told of.
    pub fn resource_updates(mut self, updates: ResourceUpdates) -> Self {
        self.updates = Some(updates);
        self
    }

    /// Sets the key that signs the state that clients hold. Replicas must
    /// share it. By default it is random.
    pub fn signing_key(mut self, key: &[u8]) -> Result<Self, WeakKeyError> {
        if key.len() < MIN_KEY_BYTES {
            return Err(WeakKeyError);
        }
        self.signer = Some(Signer::with_key(key));
        Ok(self)
    }

    /// Sets the folder in which servers with one signing key record the states
    /// that were used. By default it is `spent` in the user's data folder, which
    /// serves one machine. Servers that share no folder refuse each other's states.
    pub fn spent_states(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spent_folder = Some(folder.into());
        self
    }

    /// Makes listings wait for this signal, while outside servers start. A
    /// handshake waits for it too, but only for 5 seconds. Calls do not wait.
    pub fn list_after(mut self, ready: impl Into<Signal>) -> Self {
        self.ready = ready.into();
        self
    }

    pub(crate) fn into_core(self) -> Arc<Core> {
        let replies = Replies::new(&self.name, &self.version);
        let closing = Signal::default();
        let default_folder = || Some(Folders::standard().ok()?.data.join("spent"));
        let spent_folder = match self.signer {
            Some(_) => self.spent_folder.or_else(default_folder),
            None => None,
        };
        let signer = self.signer.unwrap_or_default();
        let known_as = self.known_as.as_deref().unwrap_or(GATEWAY_NAME);
        let lists_skill_tools = !matches!(self.bare_names, BareNames::Only(_));
        let usual_names = UsualNames::new(self.bare_names, known_as);
        let lister = Arc::new(Lister {
            registry: self.registry.clone(),
            skills: self.skills,
            naming: self
                .naming
                .unwrap_or_else(|| Arc::new(move |tool| usual_names.of(tool))),
            selection: self.selection,
            lists_skill_tools,
            known_as: self.known_as,
            spare_broker: self.spare_broker,
            late_servers: Default::default(),
            latest: Default::default(),
        });
        let surroundings = Surroundings {
            lister: lister.clone(),
            rule_keeper: self.rule_keeper,
        };
        Arc::new(Core {
            registry: self.registry,
            identity: self.name,
            asker: self.asker,
            patience: self.patience,
            instructions: self.instructions,
            prompts: self.prompts,
            resources: self.resources,
            updates: self.updates,
            links: Default::default(),
            room_for_subscriptions: Arc::new(Semaphore::new(MAX_SUBSCRIPTIONS)),
            has_sole_client: false.into(),
            initialized: Signal::default(),
            lister,
            calls: Arc::new(Calls::new(
                signer,
                spent_folder,
                replies.clone(),
                closing.clone(),
                surroundings,
            )),
            replies,
            skill_readers: Semaphore::new(MAX_SKILL_READERS),
            ready: self.ready,
            first_wait: Default::default(),
            closing,
        })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.name)
            .field("registry", &self.registry)
            .field("skills", &self.skills.current())
            .field("prompts", &self.prompts)
            .field("resources", &self.resources)
            .finish_non_exhaustive()
    }
}
