//! The registry: a catalog that can be replaced, and the settings for calls.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use toolbind_reference::Explicit;

use crate::catalog::{Catalog, Contents, ResolveError, Update};
use crate::context::States;
use crate::diagnostic::Diagnostic;
use crate::link::{Linked, Plugin};
use crate::lookup::{ServerRecord, Starting};
use crate::outside::Frontage;
use crate::policy::Hooks;
use crate::sync::lock;
use crate::tool::Tool;

const MAX_ROUNDS_OF_STARTS: usize = 4;

/// The tools of a program. Clones share them.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let registry = toolbind::Registry::new(toolbind::link![wordcount])?;
/// let result = registry.call("wordcount/word_count", r#"{"text": "one two"}"#).await;
/// assert!(result.text().starts_with("words: 2"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) linked: Linked,
    /// Those of `linked` that the builder did not leave out.
    pub(crate) plugins: Vec<&'static Plugin>,
    pub(crate) catalog: ArcSwap<Catalog>,
    /// Makes changes take turns. Readers never take it.
    pub(crate) changing: Mutex<()>,
    /// `None` without state, which saves each call a reference count.
    pub(crate) states: Option<Arc<States>>,
    pub(crate) hooks: Hooks,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) traces_arguments: bool,
    pub(crate) frontage: Arc<Frontage>,
}

impl Registry {
    /// The list that the registry was built from.
    pub fn linked(&self) -> Linked {
        self.0.linked
    }

    /// The linked plugins that are in use: not left out, and not switched off
    /// by a config.
    pub fn plugins(&self) -> Vec<&'static Plugin> {
        let catalog = self.catalog();
        let mut plugins = self.0.plugins.clone();
        plugins.retain(|plugin| {
            !catalog
                .contents
                .files
                .disabled_servers
                .contains(plugin.server)
        });
        plugins
    }

    /// The servers and tools as they are now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.0.catalog.load_full()
    }

    /// Finds the one tool that a reference means, among those that are known now.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Tool>, ResolveError> {
        self.0.catalog.load().resolve(reference).cloned()
    }

    /// Like [`resolve`](Self::resolve), but first starts the server that the
    /// reference names, if its tools are not known. A bare name that is not
    /// found starts every such server.
    pub async fn find(&self, reference: &str) -> Result<Arc<Tool>, ResolveError> {
        // A reload can replace a server while it starts. Its successor is then
        // the one to wait for.
        for _ in 0..MAX_ROUNDS_OF_STARTS {
            let catalog = self.catalog();
            match catalog.resolve(reference) {
                Err(ResolveError::Unknown { .. }) => {}
                outcome => return outcome.cloned(),
            }
            let names_a_server = !catalog.lookup().readings(reference).is_empty();
            let starting = start_servers_for(reference, &catalog);
            if starting.is_empty() {
                break;
            }
            let Some(failure) = last_failure(starting).await else {
                continue;
            };
            return match self.resolve(reference) {
                Err(_) if names_a_server => Err(ResolveError::Unavailable(failure)),
                outcome => outcome,
            };
        }
        self.resolve(reference)
    }

    /// Adds tools. One whose name is taken is left out and reported; nothing
    /// is overwritten.
    #[must_use = "a tool whose name is taken is left out"]
    pub fn add(&self, tools: impl IntoIterator<Item = Tool>) -> Vec<Diagnostic> {
        let clashes = self.change(|contents| contents.add_tools(tools));
        clashes.into_iter().map(Diagnostic::from).collect()
    }

    /// Replaces a server and all its tools in one step.
    #[must_use = "a tool whose name is taken is left out"]
    pub fn set_server(&self, server: ServerRecord, tools: Vec<Tool>) -> Vec<Diagnostic> {
        self.apply(Update {
            set: vec![(server, tools)],
            ..Update::default()
        })
    }

    /// Removes a server and its tools. Calls in flight finish.
    pub fn remove_server(&self, name: &str) {
        self.change(|contents| contents.remove_server(name));
    }

    /// Makes several changes in one step.
    #[doc(hidden)]
    #[must_use = "a tool whose name is taken is left out"]
    pub fn apply(&self, update: Update) -> Vec<Diagnostic> {
        // Each change makes every client list again.
        if self.catalog().contents.is_unchanged_by(&update) {
            return Vec::new();
        }
        let clashes = self.change(|contents| contents.apply(update));
        clashes.into_iter().map(Diagnostic::from).collect()
    }

    /// Whether the program itself has a server of this name, in use or not.
    #[doc(hidden)]
    pub fn has_own_server(&self, name: &str) -> bool {
        self.catalog().contents.has_own_server(name)
    }

    #[doc(hidden)]
    pub fn frontage(&self) -> &Arc<Frontage> {
        &self.0.frontage
    }

    #[doc(hidden)]
    pub fn downgrade(&self) -> WeakRegistry {
        WeakRegistry(Arc::downgrade(&self.0))
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Contents) -> T) -> T {
        let _changing = lock(&self.0.changing);
        let mut contents = self.catalog().contents.clone();
        let outcome = edit(&mut contents);
        let old = self.0.catalog.swap(Arc::new(Catalog::new(contents)));
        old.replaced.raise();
        outcome
    }
}

/// Starts the servers that could have the tool, and whose tools are not known.
fn start_servers_for(reference: &str, catalog: &Catalog) -> Vec<Starting> {
    let readings = catalog.lookup().readings(reference);
    if !readings.is_empty() {
        let servers = readings.iter().map(|reading| reading.server);
        return servers.filter_map(ServerRecord::start).collect();
    }
    match Explicit::parse(reference) {
        Some(Explicit::Callable(_) | Explicit::Capability(_)) => Vec::new(),
        _ => catalog.servers().filter_map(ServerRecord::start).collect(),
    }
}

/// Waits for all of them.
async fn last_failure(starting: Vec<Starting>) -> Option<Arc<dyn Error + Send + Sync>> {
    let mut last_failure = None;
    for server in starting {
        if let Err(failure) = server.await {
            last_failure = Some(failure);
        }
    }
    last_failure
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.catalog().tools()).finish()
    }
}

/// A handle that does not keep a registry alive, for code that its own tools hold.
#[derive(Clone, Debug)]
pub struct WeakRegistry(Weak<Shared>);

impl WeakRegistry {
    /// The registry, unless it was dropped.
    pub fn upgrade(&self) -> Option<Registry> {
        self.0.upgrade().map(Registry)
    }
}
