//! Keeps each exact name to one tool.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use toolbind_reference::PACKAGE_PREFIX;

use crate::diagnostic::{Code, Diagnostic};
use crate::lookup::Servers;
use crate::names::{McpBinding, server_part};
use crate::text::quoted;
use crate::tool::Tool;

/// A tool was left out, because another has one of its names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the tool {} was left out: the name {} belongs to {}",
    quoted(.left_out),
    quoted(.name),
    quoted(.owner)
)]
#[non_exhaustive]
pub struct NameClash {
    /// The tool that was left out, as `server/tool`.
    pub left_out: String,
    /// The name that both would have.
    pub name: String,
    /// The tool that keeps the name, as `server/tool`.
    pub owner: String,
}

impl NameClash {
    #[doc(hidden)]
    pub fn new(left_out: &McpBinding, name: &str, owner: &McpBinding) -> Self {
        Self {
            left_out: left_out.path(),
            name: name.into(),
            owner: owner.path(),
        }
    }
}

impl From<NameClash> for Diagnostic {
    fn from(clash: NameClash) -> Self {
        Self::error(Code::NameClash, clash)
    }
}

/// The tools that could have a name of one of these servers' tools. Trying all
/// others for each server that starts would take the square of their number.
pub(super) fn rivals(servers: &Servers, growing: &HashSet<&str>) -> Vec<Arc<Tool>> {
    // What is left of a server's name in a callable name that was shortened.
    let start = |name: &str| format!("{:.48}", server_part(name));
    let starts: HashSet<_> = growing.iter().map(|name| start(name)).collect();
    let any_can_clash = aliases_can_clash(servers) || servers.keys().any(|it| it.contains('/'));
    let mut tools = Vec::new();
    for (name, server) in servers {
        if any_can_clash || starts.contains(&start(name)) {
            tools.extend_from_slice(&server.tools);
        }
    }
    tools
}

/// Only a server called `plugin_…` can have a callable name that looks like a
/// package alias.
fn aliases_can_clash(servers: &Servers) -> bool {
    servers.keys().any(|name| name.contains(PACKAGE_PREFIX))
}

/// The names that are taken, each with its tool.
pub(super) struct TakenNames<'a> {
    /// Callable names and capability IDs.
    exact: HashMap<&'a str, &'a McpBinding>,
    package_aliases: HashMap<String, &'a McpBinding>,
    aliases_can_clash: bool,
}

impl<'a> TakenNames<'a> {
    /// No names yet, for this many tools of these servers.
    pub(super) fn new(servers: &Servers, tool_count: usize) -> Self {
        Self {
            exact: HashMap::with_capacity(2 * tool_count),
            package_aliases: HashMap::default(),
            aliases_can_clash: aliases_can_clash(servers),
        }
    }

    /// Takes a tool's names, unless one of them is taken already.
    pub(super) fn take(&mut self, tool: &'a McpBinding) -> Result<(), NameClash> {
        let exact_names = [&*tool.callable_name, &*tool.capability_id];
        let alias = if self.aliases_can_clash {
            tool.package_alias()
        } else {
            None
        };
        for name in exact_names.into_iter().chain(alias.as_deref()) {
            if let Some(owner) = self.exact.get(name) {
                return Err(NameClash::new(tool, name, owner));
            }
        }
        if let Some(owner) = self.package_aliases.get(&tool.callable_name) {
            return Err(NameClash::new(tool, &tool.callable_name, owner));
        }
        for name in exact_names {
            self.exact.insert(name, tool);
        }
        if let Some(alias) = alias {
            self.package_aliases.insert(alias, tool);
        }
        Ok(())
    }
}
