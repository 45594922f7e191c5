//! The built-in ranker.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use toolbind_registry::{Catalog, Tool, lock};

use super::index::Index;
use super::ranker::Ranker;

/// The built-in ranker: BM25 over names, descriptions and parameters. It
/// indexes a catalog on first use.
#[derive(Default)]
pub struct Bm25 {
    latest: Mutex<Option<(Weak<Catalog>, Arc<Index>)>>,
}

impl Bm25 {
    fn index_of(&self, catalog: &Arc<Catalog>) -> Arc<Index> {
        let mut latest = lock(&self.latest);
        if let Some((indexed, index)) = &*latest
            && indexed.as_ptr() == Arc::as_ptr(catalog)
        {
            return index.clone();
        }
        let index = Arc::new(Index::new(catalog));
        *latest = Some((Arc::downgrade(catalog), index.clone()));
        index
    }
}

impl Ranker for Bm25 {
    fn rank(&self, catalog: &Arc<Catalog>, query: &str, limit: usize) -> Vec<Arc<Tool>> {
        self.index_of(catalog).search(query, limit)
    }
}

impl fmt::Debug for Bm25 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bm25").finish_non_exhaustive()
    }
}
