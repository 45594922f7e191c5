//! What a ranker does, and how its choice is held to the rules.

use std::sync::Arc;

use toolbind_registry::{Catalog, Registry, Tool};

/// Chooses tools for a query. Implement it to rank with embeddings, say.
///
/// ```
/// use std::sync::Arc;
/// use toolbind::models::Ranker;
/// use toolbind::{Catalog, Tool};
///
/// struct ByName;
///
/// impl Ranker for ByName {
///     fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Vec<Arc<Tool>> {
///         let mut tools = catalog.tools();
///         tools.retain(|tool| tool.binding().raw_name.contains(query));
///         tools.into_iter().take(limit).cloned().collect()
///     }
/// }
/// ```
pub trait Ranker: Send + Sync {
    /// At most `limit` of the catalog's tools, best first.
    fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Vec<Arc<Tool>>;
}

/// A registry with the ranker that searches it.
#[derive(Clone)]
pub(crate) struct Search {
    pub(crate) registry: Registry,
    pub(crate) ranker: Arc<dyn Ranker>,
}

impl Search {
    /// Denied tools are left out, whatever the ranker says.
    pub(crate) fn best(&self, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        let catalog = self.registry.catalog();
        let mut tools = self.ranker.rank(&catalog, query, limit);
        tools.retain(|tool| !catalog.is_denied(tool));
        tools.truncate(limit);
        tools
    }
}
