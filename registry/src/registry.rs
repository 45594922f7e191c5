//! The registry: a catalog that can change, and the settings for calling into it.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;

use crate::call::Hooks;
use crate::catalog::Parts;
use crate::state::States;
use crate::{
    Builder, Catalog, Diagnostic, Linked, Plugin, RegistryError, ResolveError, ServerRecord, Tool,
};

/// The tools of a program. Clones share them.
#[derive(Clone)]
pub struct Registry(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    linked: Linked,
    plugins: Vec<&'static Plugin>,
    pub(crate) catalog: ArcSwap<Catalog>,
    writing: Mutex<()>,
    pub(crate) states: Option<Arc<States>>,
    pub(crate) hooks: Hooks,
}

impl Registry {
    /// Builds a registry from the plugins in a `link![…]` list.
    pub fn new(linked: Linked) -> Result<Self, RegistryError> {
        Self::builder(linked).build()
    }

    /// Starts a registry that also has state, run-time tools, rules or hooks.
    pub fn builder(linked: Linked) -> Builder {
        linked.into()
    }

    pub(crate) fn assemble(
        linked: Linked,
        plugins: Vec<&'static Plugin>,
        parts: Parts,
        states: States,
        hooks: Hooks,
    ) -> Self {
        let catalog = ArcSwap::from_pointee(Catalog::new(parts));
        let states = (!states.is_empty()).then(|| Arc::new(states));
        Self(Arc::new(Shared {
            linked,
            plugins,
            catalog,
            writing: Mutex::default(),
            states,
            hooks,
        }))
    }

    /// The list that the registry was built from.
    pub fn linked(&self) -> Linked {
        self.0.linked
    }

    /// The linked plugins that are in use.
    pub fn plugins(&self) -> &[&'static Plugin] {
        &self.0.plugins
    }

    /// The servers and tools as they are now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.catalog.load_full()
    }

    /// Finds the one tool that a reference means, among the tools that are known now.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Tool>, ResolveError> {
        self.0.catalog.load().resolve(reference).cloned()
    }

    /// Like [`resolve`](Self::resolve), but first starts the server that the reference names
    /// if its tools are not known. A bare name that is not found starts every such server.
    pub async fn find(&self, reference: &str) -> Result<Arc<Tool>, ResolveError> {
        let catalog = self.catalog();
        let unresolved = match catalog.resolve(reference) {
            Err(error @ ResolveError::Unknown { .. }) => error,
            settled => return settled.cloned(),
        };
        let mut named: Vec<_> = catalog
            .readings(reference)
            .iter()
            .map(|reading| reading.server)
            .collect();
        let is_named = !named.is_empty();
        if !is_named && !reference.starts_with("mcp__") && !reference.starts_with("mcp-tool:") {
            named = catalog.servers().collect();
        }
        let starting: Vec<_> = named
            .iter()
            .filter_map(|server| Some(server.starter.as_ref()?()))
            .collect();
        if starting.is_empty() {
            return Err(unresolved);
        }
        let mut failure = None;
        for server in starting {
            failure = server.await.err().filter(|_| is_named).or(failure);
        }
        self.resolve(reference)
            .map_err(|error| failure.map_or(error, ResolveError::Unavailable))
    }

    /// Adds tools. One whose name is taken is left out and reported; nothing is overwritten.
    #[must_use = "a tool whose name is taken is left out"]
    pub fn add(&self, tools: impl IntoIterator<Item = Tool>) -> Vec<Diagnostic> {
        self.change(|parts| parts.admit(tools))
    }

    /// Replaces a server and all its tools in one step.
    #[must_use = "a tool whose name is taken is left out"]
    pub fn set_server(&self, server: ServerRecord, tools: Vec<Tool>) -> Vec<Diagnostic> {
        self.set_servers([(server, tools)])
    }

    /// Replaces several servers in one step.
    #[must_use = "a tool whose name is taken is left out"]
    pub fn set_servers(
        &self,
        servers: impl IntoIterator<Item = (ServerRecord, Vec<Tool>)>,
    ) -> Vec<Diagnostic> {
        self.change(|parts| {
            let mut all = Vec::new();
            for (server, tools) in servers {
                parts.servers.insert(
                    server.name.clone(),
                    ServerRecord {
                        tools: Vec::new(),
                        ..server
                    },
                );
                all.extend(tools);
            }
            parts.admit(all)
        })
    }

    /// Replaces the rules that came from files. Those given in code stay.
    pub fn set_file_rules(&self, rules: impl IntoIterator<Item = crate::Rule>) {
        self.change(|parts| {
            parts.rules.retain(|rule| rule.file.is_none());
            parts.rules.extend(rules);
        });
    }

    /// Removes a server and its tools. Calls in flight finish.
    pub fn remove_server(&self, name: &str) {
        self.change(|parts| parts.servers.remove(name));
    }

    /// A handle that does not keep the registry alive, for code that its own tools hold.
    #[doc(hidden)]
    pub fn downgrade(&self) -> impl Fn() -> Option<Registry> + Send + Sync + use<> {
        let weak = Arc::downgrade(&self.0);
        move || weak.upgrade().map(Registry)
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Parts) -> T) -> T {
        let _writing = self
            .0
            .writing
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut parts = self.catalog().parts.clone();
        let outcome = edit(&mut parts);
        self.0
            .catalog
            .swap(Arc::new(Catalog::new(parts)))
            .replaced
            .cancel();
        outcome
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.catalog().tools()).finish()
    }
}
