//! Which tools a rule or a skill's grant covers.
//!
//! A restriction covers every tool that its text could mean. A permission
//! covers only what its text names beyond doubt.

use std::sync::Arc;

use foldhash::HashSet;
use toolbind_reference::{CALLABLE_PREFIX, capability_id, has_server};

use crate::lookup::{Exactness, Lookup, Meaning, Reading, ServerMatch, ServerRecord, ToolMatch};
use crate::text::loose_name;
use crate::tool::Tool;

/// Whose text permits tools.
#[derive(Clone, Copy, Debug)]
pub enum Permitter<'a> {
    /// An `allow` rule, which the user wrote for the servers that are here.
    Rule,
    /// A skill's `allowed-tools`, which may have been written for another host.
    Skill {
        /// The plugin that brought the skill.
        package: Option<&'a str>,
        /// Whether the skill is the project's.
        is_projects: bool,
    },
}

impl<'a> Lookup<'a> {
    /// Every tool that a reference or a glob could mean, where case, blanks
    /// and quotes do not count. A tool may come more than once.
    pub fn restricted_by(self, reference: &'a str) -> Vec<&'a Arc<Tool>> {
        let loose = loose_name(reference);
        let mut globs = HashSet::from_iter([loose.clone()]);
        for reading in [self.readings(reference), self.readings(&loose)].concat() {
            globs.insert(loose_name(&capability_id(
                &reading.server.name,
                reading.tool,
            )));
        }
        let mut tools = self.named_or_read(reference);
        for glob in globs {
            tools.extend(self.spellings.loose_names(self.servers).matching(&glob));
        }
        for (name, server) in self.servers {
            if loose_name(name) == loose {
                tools.extend(server.tools());
            }
        }
        tools
    }

    /// Every tool that a reference or a glob could mean, in any spelling.
    pub fn possibly_meant(self, reference: &'a str) -> Vec<&'a Arc<Tool>> {
        let mut tools = self.named_or_read(reference);
        if let Some(server) = self.servers.get(reference) {
            tools.extend(server.tools());
        }
        if reference.contains('*') {
            let names = self.spellings.loose_names(self.servers);
            tools.extend(names.matching(&loose_name(reference)));
        }
        tools
    }

    fn named_or_read(self, reference: &'a str) -> Vec<&'a Arc<Tool>> {
        let readings = self.readings(reference);
        let matches = self.matches(reference, &readings);
        let mut tools: Vec<_> = matches.into_iter().map(|found| found.tool).collect();
        for reading in readings.into_iter().filter(Reading::is_pattern) {
            tools.extend(self.tools_read(reading).map(|(_, tool)| tool));
        }
        tools
    }

    /// The tools that a reference or a glob lets run without a default ask.
    pub fn permitted_by(self, reference: &'a str, permitter: Permitter) -> Vec<&'a Arc<Tool>> {
        let (package, is_projects) = match permitter {
            Permitter::Rule => (None, false),
            Permitter::Skill {
                package,
                is_projects,
            } => (package, is_projects),
        };
        let mut tools = match self.interpret(reference, package) {
            Meaning::Tool(found) if self.permits_tool(reference, found, permitter) => {
                vec![found.tool]
            }
            Meaning::Pattern(reading) if self.permits_pattern(reference, reading, permitter) => {
                self.tools_read(reading).map(|(_, tool)| tool).collect()
            }
            _ => Vec::new(),
        };
        // The user's rules and skills meant the user's server, and not a
        // project's that took its name.
        if !is_projects {
            tools.retain(|tool| self.servers[&tool.binding.server].takes_allow_rules);
        }
        tools
    }

    fn permits_tool(self, reference: &'a str, found: ToolMatch, permitter: Permitter) -> bool {
        let binding = &found.tool.binding;
        let is_bare = found.exactness == Exactness::Bare;
        let is_title = is_bare && binding.raw_name != reference;
        if is_title || found.server_match == ServerMatch::Untrusted {
            return false;
        }
        match permitter {
            // `Read` and `web_fetch` may be tools of the skill's own host. Only
            // the skill's own plugin can mean anything else by them.
            Permitter::Skill { package, .. } if is_bare || !has_server(reference) => {
                package.is_some() && binding.package.as_deref() == package
            }
            Permitter::Skill { .. } => true,
            // A glob never stands for a tool that happens to be called `*`.
            Permitter::Rule => {
                found.server_match == ServerMatch::Literal
                    && !reference.contains('*')
                    && self.has_no_other_meaning(reference, found)
            }
        }
    }

    fn has_no_other_meaning(self, reference: &'a str, found: ToolMatch) -> bool {
        match found.exactness {
            // A server that is not listed yet may have a tool of that name too.
            Exactness::Bare => self.servers.values().all(ServerRecord::is_listed),
            // `git_status` may mean `git/status`, or a tool of that very name.
            Exactness::Foreign => {
                let matches = self.matches(reference, &self.readings(reference));
                matches
                    .iter()
                    .all(|other| Arc::ptr_eq(other.tool, found.tool))
            }
            Exactness::Canonical | Exactness::PackageAlias | Exactness::Qualified => true,
        }
    }

    fn permits_pattern(self, reference: &'a str, reading: Reading, permitter: Permitter) -> bool {
        if let Permitter::Skill { .. } = permitter {
            return reading.server_match != ServerMatch::Untrusted && has_server(reference);
        }
        let server = &reading.server.name;
        // `git_*` reads as a server and a glob, but its author may have meant
        // no server at all.
        let is_qualified = ["/", ".", ":", "__"]
            .iter()
            .any(|mark| reference.contains(mark));
        // `mcp__git__status` is one tool, even if a server is called `git__status`.
        let looks_like_tool =
            server.contains("__") && reference.strip_prefix(CALLABLE_PREFIX) == Some(server);
        // A server called `plugin_a_b` must not take the rule that was meant
        // for the server `b` of the package `a`.
        let has_rival = self.readings(reference).iter().any(|other| {
            other.server.name != *server
                && other.server_match == ServerMatch::Literal
                && other.exactness <= Exactness::PackageAlias
        });
        reading.server_match == ServerMatch::Literal
            && is_qualified
            && !looks_like_tool
            && !has_rival
    }
}
