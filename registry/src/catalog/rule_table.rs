//! Works out which written rules cover which tools.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use crate::lookup::{Alias, Lookup, ServerRecord, Servers, Spellings};
use crate::policy::ToolWithRules;
use crate::rule::Rule;
use crate::tool::Tool;

pub(super) type ToolsByName = HashMap<Box<str>, Arc<ToolWithRules>>;

/// The servers' tools by callable name, with no rules yet.
pub(super) fn tools_by_name(servers: &Servers) -> ToolsByName {
    let all = || servers.values().flat_map(ServerRecord::tools);
    let mut tools = ToolsByName::with_capacity(all().count());
    for tool in all() {
        let name = tool.binding.callable_name.as_str();
        tools.insert(name.into(), Arc::new(ToolWithRules::new(tool.clone())));
    }
    tools
}

pub(super) fn attach(rule: &Rule, lookup: Lookup, tools: &mut ToolsByName) {
    let shared = Arc::new(rule.clone());
    for reach in lookup.reaches(rule) {
        for tool in reach.tools {
            if let Some(covered) = tools.get_mut(&*tool.binding.callable_name) {
                Arc::make_mut(covered).add(&shared, &reach.calls);
            }
        }
    }
}

/// A catalog of one tool. It tries rules on a tool that the real one lacks,
/// and rules that the real one lacks on a tool.
pub(super) struct LoneTool {
    servers: Servers,
    spellings: Spellings,
}

impl LoneTool {
    pub(super) fn new<'a>(tool: Arc<Tool>, aliases: impl Iterator<Item = &'a Alias>) -> Self {
        Self::of(ServerRecord::new(&tool.binding.server, None), tool, aliases)
    }

    /// The server keeps all its names, and loses its other tools.
    pub(super) fn of<'a>(
        mut server: ServerRecord,
        tool: Arc<Tool>,
        aliases: impl Iterator<Item = &'a Alias>,
    ) -> Self {
        server.tools = vec![tool];
        let mut servers = Servers::new();
        servers.insert(server.name.clone(), server);
        let spellings = Spellings::new(&servers, aliases);
        Self { servers, spellings }
    }

    pub(super) fn lookup(&self) -> Lookup<'_> {
        Lookup {
            servers: &self.servers,
            spellings: &self.spellings,
        }
    }

    /// Adds those of the rules that cover the tool.
    pub(super) fn attach<'a>(&self, rules: impl Iterator<Item = &'a Rule>, to: &mut ToolWithRules) {
        for rule in rules {
            for reach in self.lookup().reaches(rule) {
                to.add(&Arc::new(rule.clone()), &reach.calls);
            }
        }
    }
}
