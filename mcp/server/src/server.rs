//! What a server offers, and under which names.

use std::sync::{Arc, Mutex};

use toolbind_registry::{Cancellation, Diagnostic, McpBinding, Registry, Tool};
use toolbind_skills::SkillStore;

use crate::job::Parking;
use crate::listing::Listing;
use crate::seal::{Seal, Spent};
use crate::{Prompt, Resource};

type Naming = Box<dyn Fn(&McpBinding) -> Option<String> + Send + Sync>;
type Selection = Box<dyn Fn() -> Vec<Arc<Tool>> + Send + Sync>;

/// An MCP server for a registry and the skills that its plugins embed.
#[must_use]
pub struct Server {
    pub(crate) registry: Registry,
    pub(crate) store: SkillStore,
    pub(crate) naming: Naming,
    pub(crate) selection: Option<Selection>,
    /// The `serverInfo` object, as JSON.
    pub(crate) identity: String,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) seal: Seal,
    pub(crate) spent: Spent,
    pub(crate) ready: Option<Cancellation>,
    pub(crate) listing: Mutex<Option<Arc<Listing>>>,
    pub(crate) parking: Parking,
    /// Raised when the server stops, which ends the streams that never end by themselves.
    pub(crate) closing: Cancellation,
}

impl Server {
    /// Lists tools as `server__tool`, since hosts add a prefix of their own.
    /// A program that has one plugin and nothing else lists bare names.
    pub fn new(registry: Registry) -> Self {
        let only = match registry.linked().plugins() {
            [plugin] if registry.catalog().servers().count() == 1 => Some(*plugin),
            _ => None,
        };
        let naming = move |binding: &McpBinding| match only {
            Some(plugin) if plugin.server == binding.server => Some(binding.raw_name.clone()),
            _ => Some(binding.callable_name.strip_prefix("mcp__")?.into()),
        };
        let (name, version) = only.map_or(("toolbind", env!("CARGO_PKG_VERSION")), |it| {
            (it.server, it.version)
        });
        let server = Self {
            store: SkillStore::new(&registry),
            registry,
            naming: Box::new(naming),
            selection: None,
            identity: String::new(),
            prompts: Vec::new(),
            resources: Vec::new(),
            seal: Seal::default(),
            spent: Spent::default(),
            ready: None,
            listing: Mutex::default(),
            parking: Parking::default(),
            closing: Cancellation::default(),
        };
        server.identity(name, version)
    }

    /// Sets the name and version that clients see.
    pub fn identity(self, name: &str, version: &str) -> Self {
        Self {
            identity: serde_json::json!({"name": name, "version": version}).to_string(),
            ..self
        }
    }

    /// Sets each tool's listed name. A tool that gets `None` is neither listed nor called directly.
    pub fn naming(
        self,
        naming: impl Fn(&McpBinding) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            naming: Box::new(naming),
            ..self
        }
    }

    /// Lists only these tools, such as a budget's pinned ones and its broker.
    /// They are chosen again whenever the catalog changes.
    pub fn listing(self, select: impl Fn() -> Vec<Arc<Tool>> + Send + Sync + 'static) -> Self {
        Self {
            selection: Some(Box::new(select)),
            ..self
        }
    }

    /// Serves this store's skills in place of the embedded ones.
    pub fn skills(self, store: SkillStore) -> Self {
        Self { store, ..self }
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

    /// Sets the key that signs state held by clients. Replicas must share it. By default it is random.
    pub fn signing_key(self, key: &[u8]) -> Result<Self, Diagnostic> {
        if key.len() < 16 {
            return Err(Diagnostic::error(
                "weak-key",
                "the signing key (TOOLBIND_SIGNING_KEY) needs at least 16 random bytes",
            ));
        }
        Ok(Self {
            seal: Seal::with_key(key),
            ..self
        })
    }

    /// Makes listings wait for this signal, while outside servers start. Calls do not wait.
    pub fn list_after(self, ready: Cancellation) -> Self {
        Self {
            ready: Some(ready),
            ..self
        }
    }
}
