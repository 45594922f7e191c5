//! Chooses the few tools that a model sees in one turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolbind_registry::text::{did_you_mean, quoted};
use toolbind_registry::{Diagnostic, Registry, Tool};

use crate::{Bm25, Ranker};

/// Offers the pinned tools and the best ranked ones. The rest are reached through `use_capability`.
#[derive(Clone)]
pub struct Budget {
    pub(crate) registry: Registry,
    ranked: usize,
    pins: Vec<String>,
    ranker: Arc<dyn Ranker>,
}

impl Budget {
    /// A budget of 16 ranked tools.
    pub fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            ranked: 16,
            pins: Vec::new(),
            ranker: Arc::new(Bm25::default()),
        }
    }

    /// Sets how many ranked tools are offered. With 0 the list never depends on the query,
    /// so the provider's prompt cache survives.
    pub fn ranked(self, ranked: usize) -> Self {
        Self { ranked, ..self }
    }

    /// Always offers the tools that this reference or glob names.
    pub fn pin(mut self, reference: &str) -> Self {
        self.pins.push(reference.into());
        self
    }

    /// A warning for each pin that names no tool.
    pub(crate) fn idle_pins(&self) -> Vec<Diagnostic> {
        let catalog = self.registry.catalog();
        let warn = |pin: &String| {
            let hint = did_you_mean(&catalog.nearest(pin));
            Diagnostic::warning(
                "idle-pin",
                format!("the pin {} matches no tool{hint}", quoted(pin)),
            )
        };
        self.pins
            .iter()
            .filter(|pin| catalog.possibly_meant(pin).is_empty())
            .map(warn)
            .collect()
    }

    /// Replaces the built-in ranker.
    pub fn ranker(self, ranker: impl Ranker + 'static) -> Self {
        Self {
            ranker: Arc::new(ranker),
            ..self
        }
    }

    /// The best tools for a query. Denied tools are left out, whatever the ranker says.
    pub fn search(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        let catalog = self.registry.catalog();
        self.ranker
            .rank(&catalog, query, limit)
            .into_iter()
            .filter(|tool| !catalog.is_denied(tool))
            .take(limit)
            .collect()
    }

    /// The tools for one turn, sorted by name, then the broker if any tool is left out.
    pub fn select(&self, query: &str) -> Vec<Arc<Tool>> {
        let catalog = self.registry.catalog();
        let all = || {
            catalog
                .servers()
                .flat_map(|server| server.tools())
                .filter(|tool| !catalog.is_denied(tool))
        };
        let named = self
            .pins
            .iter()
            .flat_map(|pin| catalog.possibly_meant(pin))
            .filter(|tool| !catalog.is_denied(tool));
        let by_name = |tool: &Arc<Tool>| (tool.binding().callable_name.clone(), tool.clone());
        let mut chosen: BTreeMap<_, _> = all()
            .filter(|tool| tool.is_pinned())
            .chain(named)
            .map(by_name)
            .collect();
        let room = chosen.len().saturating_add(self.ranked);
        let all_fit = all().nth(room).is_none();
        if all_fit {
            chosen.extend(all().map(by_name));
        } else if self.ranked > 0 {
            let ranked = self
                .search(query, room)
                .iter()
                .map(by_name)
                .filter(|(name, _)| !chosen.contains_key(name))
                .collect::<Vec<_>>();
            chosen.extend(ranked.into_iter().take(self.ranked));
        }
        let is_complete = all_fit && catalog.servers().all(|server| server.is_listed());
        chosen
            .into_values()
            .chain((!is_complete).then(|| Arc::new(self.broker())))
            .collect()
    }
}
