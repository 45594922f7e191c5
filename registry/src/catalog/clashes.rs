//! Keeps each exact name to one tool.

use foldhash::{HashMap, HashMapExt};
use toolbind_reference::PACKAGE_PREFIX;

use crate::diagnostic::{Code, Diagnostic};
use crate::lookup::Servers;
use crate::names::McpBinding;
use crate::text::quoted;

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

/// The names that are taken, each with its tool.
pub(super) struct TakenNames<'a> {
    /// Callable names and capability IDs.
    exact: HashMap<&'a str, &'a McpBinding>,
    package_aliases: HashMap<String, &'a McpBinding>,
    /// Only a server called `plugin_…` can have a callable name that looks
    /// like a package alias.
    aliases_can_clash: bool,
}

impl<'a> TakenNames<'a> {
    /// No names yet, for this many tools of these servers.
    pub(super) fn new(servers: &Servers, tool_count: usize) -> Self {
        Self {
            exact: HashMap::with_capacity(2 * tool_count),
            package_aliases: HashMap::default(),
            aliases_can_clash: servers.keys().any(|name| name.contains(PACKAGE_PREFIX)),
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
