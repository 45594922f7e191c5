//! All the names of all tools, in the form in which restrictions compare them.

use std::sync::Arc;

use foldhash::HashMap;
use toolbind_reference::{callable_name, capability_id};

use super::server::{ServerRecord, Servers};
use crate::names::McpBinding;
use crate::text::{glob_matches, loose_name, underscored};
use crate::tool::Tool;

#[derive(Debug)]
pub(crate) struct LooseNames(HashMap<String, Vec<Arc<Tool>>>);

impl LooseNames {
    pub(super) fn new(servers: &Servers) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
        for tool in servers.values().flat_map(ServerRecord::tools) {
            for name in names(&tool.binding) {
                by_name.entry(name).or_default().push(tool.clone());
            }
        }
        Self(by_name)
    }

    /// The tools that have this loose name, or one that fits this loose glob.
    pub(crate) fn matching(&self, glob: &str) -> Vec<&Arc<Tool>> {
        if !glob.contains('*') {
            return self.0.get(glob).into_iter().flatten().collect();
        }
        let fitting = self.0.iter().filter(|(name, _)| glob_matches(glob, name));
        fitting.flat_map(|(_, tools)| tools).collect()
    }
}

fn names(tool: &McpBinding) -> Vec<String> {
    let mut names = tool.aliases();
    names.extend([
        tool.callable_name.clone(),
        // The real callable name may have been cleaned or shortened.
        callable_name(&tool.server, &tool.raw_name),
        tool.capability_id.clone(),
    ]);
    // Names in other alphabets would all become underscores.
    if tool.raw_name.is_ascii() {
        names.push(capability_id(&tool.server, &underscored(&tool.raw_name)));
    }
    names.dedup();
    names.iter().map(|name| loose_name(name)).collect()
}
