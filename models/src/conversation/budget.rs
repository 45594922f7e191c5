//! Chooses the few tools that a model sees in one turn.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use toolbind_registry::text::{did_you_mean, quoted};
use toolbind_registry::{Catalog, Code, Diagnostic, Registry, ServerRecord, Tool};

use super::broker::broker;
use crate::search::{Bm25, Ranker, Search};

/// Offers the pinned tools and the best ranked ones. The rest are reached
/// through the broker, `use_capability`.
///
/// ```
/// use toolbind::models::Budget;
///
/// let registry = toolbind::Registry::new(toolbind::link![wordcount, date])?;
/// let tools = Budget::new(&registry).ranked(1).select("How many words is this?");
/// let names: Vec<_> = tools.iter().map(|tool| &tool.binding().raw_name).collect();
/// assert_eq!(names, ["word_count", "use_capability"]);
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Budget {
    search: Search,
    ranked: usize,
    pins: Vec<String>,
}

impl Budget {
    /// A budget of 16 ranked tools.
    pub fn new(registry: &Registry) -> Self {
        let search = Search {
            registry: registry.clone(),
            ranker: Arc::new(Bm25::default()),
        };
        Self {
            search,
            ranked: 16,
            pins: Vec::new(),
        }
    }

    /// Sets how many ranked tools are offered. With 0 the list never depends
    /// on the query, so the provider's prompt cache survives.
    pub fn ranked(mut self, ranked: usize) -> Self {
        self.ranked = ranked;
        self
    }

    /// Always offers the tools that this reference or glob names.
    pub fn pin(mut self, reference: &str) -> Self {
        self.pins.push(reference.into());
        self
    }

    /// Replaces the built-in ranker.
    pub fn ranker(mut self, ranker: impl Ranker + 'static) -> Self {
        self.search.ranker = Arc::new(ranker);
        self
    }

    /// The `use_capability` tool. What it calls is under the target's own policy.
    pub fn broker(&self) -> Tool {
        broker(&self.search)
    }

    /// The best tools for a query. Denied tools are left out, whatever the ranker says.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        self.search.best(query, limit)
    }

    /// The tools for one turn, sorted by name, then the broker if any tool is left out.
    pub fn select(&self, query: &str) -> Vec<Arc<Tool>> {
        let catalog = self.registry().catalog();
        let mut chosen = BTreeMap::new();
        for tool in self.pinned(&catalog) {
            chosen.insert(tool.binding().callable_name.clone(), tool.clone());
        }
        let room = chosen.len().saturating_add(self.ranked);
        let all_fit = catalog.unsorted_tools().nth(room).is_none();
        let candidates = if all_fit {
            catalog.unsorted_tools().cloned().collect()
        } else if self.ranked > 0 {
            self.search(query, room)
        } else {
            Vec::new()
        };
        for tool in candidates {
            if chosen.len() < room {
                chosen
                    .entry(tool.binding().callable_name.clone())
                    .or_insert(tool);
            }
        }

        let mut tools: Vec<_> = chosen.into_values().collect();
        if !all_fit || !catalog.servers().all(ServerRecord::is_listed) {
            let broker = self.broker();
            if !catalog.is_denied(&broker) {
                tools.push(Arc::new(broker));
            }
        }
        tools
    }

    /// The tools that a config or this budget pins.
    fn pinned<'a>(&'a self, catalog: &'a Catalog) -> Vec<&'a Arc<Tool>> {
        let mut tools: Vec<_> = catalog
            .unsorted_tools()
            .filter(|tool| tool.is_pinned())
            .collect();
        for pin in &self.pins {
            tools.extend(catalog.lookup().possibly_meant(pin));
        }
        tools.retain(|tool| !catalog.is_denied(tool));
        tools
    }

    /// A warning for each pin that names no tool.
    pub(super) fn idle_pins(&self) -> Vec<Diagnostic> {
        let catalog = self.registry().catalog();
        let mut warnings = Vec::new();
        for pin in &self.pins {
            if catalog.lookup().possibly_meant(pin).is_empty() {
                let hint = did_you_mean(&catalog.nearest(pin));
                let message = format!("the pin {} matches no tool{hint}", quoted(pin));
                warnings.push(Diagnostic::warning(Code::IdlePin, message));
            }
        }
        warnings
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.search.registry
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget")
            .field("ranked", &self.ranked)
            .field("pins", &self.pins)
            .finish_non_exhaustive()
    }
}
