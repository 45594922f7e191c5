//! The settings of a server. A transport turns them into a running one.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Semaphore;
use toolbind_files::Folders;
use toolbind_reference::CALLABLE_PREFIX;
use toolbind_registry::{Code, Diagnostic, McpBinding, Plugin, Registry, Signal, Tool, ToolNaming};
use toolbind_skills::SkillStore;

use crate::core::{Core, MAX_SKILL_READERS, MAX_SUBSCRIPTIONS};
use crate::listing::{Lister, Selection, SkillSource};
use crate::prompt::Prompt;
use crate::questions::Calls;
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
    naming: Arc<ToolNaming<'static>>,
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
    /// program that has one plugin and nothing else lists bare names.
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
            naming: Arc::new(move |tool| default_name(tool, only_plugin)),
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

    /// Sets what a client tells its model about this server. The instructions
    /// of outside servers follow it.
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
        self.naming = Arc::new(naming);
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
        Arc::new(Core {
            registry: self.registry,
            skills: self.skills,
            instructions: self.instructions,
            prompts: self.prompts,
            resources: self.resources,
            updates: self.updates,
            links: Default::default(),
            room_for_subscriptions: Arc::new(Semaphore::new(MAX_SUBSCRIPTIONS)),
            has_sole_client: false.into(),
            initialized: Signal::default(),
            lister: Lister::new(self.naming, self.selection),
            calls: Arc::new(Calls::new(
                signer,
                spent_folder,
                replies.clone(),
                closing.clone(),
            )),
            replies,
            skill_readers: Semaphore::new(MAX_SKILL_READERS),
            ready: self.ready,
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

fn default_name(tool: &McpBinding, only_plugin: Option<&Plugin>) -> Option<String> {
    if only_plugin.is_some_and(|plugin| plugin.server == tool.server) {
        return Some(tool.raw_name.clone());
    }
    tool.callable_name
        .strip_prefix(CALLABLE_PREFIX)
        .map(Into::into)
}
