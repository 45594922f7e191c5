//! Tables of the ways in which hosts and authors write a server and a tool.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use toolbind_reference::CALLABLE_PREFIX;
use toolbind_reference::hosts::{GEMINI, VS_CODE};

use super::loose_names::LooseNames;
use super::server::{ServerRecord, Servers};
use crate::names::{MAX_CALLABLE, McpBinding, packaged_server, server_part, tool_part};
use crate::text::underscored;
use crate::tool::Tool;

/// VS Code keeps this much of a server's name.
pub(super) const VS_CODE_SERVER_CHARS: usize = VS_CODE.spelling.server_chars;

/// How exactly a reference names a tool. The most exact level with a match decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exactness {
    /// The callable name or the capability ID.
    Canonical,
    /// The package alias.
    PackageAlias,
    /// `server/tool`, `server.tool`, `server__tool` or `Server:tool`.
    Qualified,
    /// Another host's spelling, or a declared name for the server.
    Foreign,
    /// The raw or visible name alone.
    Bare,
}

/// How surely a reference names a server, which decides what it may permit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServerMatch {
    /// By its own name, or by an alias that the user declared.
    Literal,
    /// By a name that differs in case or punctuation, or was cut short.
    Loose,
    /// By an alias from a project's files. It finds tools, but permits none.
    Untrusted,
}

/// Another name for a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    /// The name as references write it.
    pub name: String,
    /// The server that it means.
    pub server: String,
    /// Whether an `allow` rule or a grant may go through it.
    pub is_trusted: bool,
}

/// One way to write a server's name.
#[derive(Debug)]
pub(super) struct ServerSpelling {
    pub(super) text: String,
    pub(super) server: String,
    pub(super) exactness: Exactness,
    pub(super) server_match: ServerMatch,
}

/// Look-up tables for one catalog.
#[derive(Debug, Default)]
pub(crate) struct Spellings {
    /// By folded spelling.
    servers: HashMap<String, Vec<ServerSpelling>>,
    /// The names of servers, by the folded start that VS Code keeps.
    shortened_servers: HashMap<String, Vec<String>>,
    /// By server, then by the tool's folded name.
    tools: HashMap<String, HashMap<String, Vec<Arc<Tool>>>>,
    /// Names that are looked up without being cut.
    whole_names: HashMap<String, Vec<(Exactness, Arc<Tool>)>>,
    /// Built when a restriction first needs them.
    loose_names: OnceLock<LooseNames>,
}

/// Makes all punctuation `_`. Hosts differ in which they keep; Codex keeps none.
pub(super) fn fold_tool(name: &str) -> String {
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && character != '*',
        "_",
    )
}

/// Also ignores case. Other alphabets are kept, or all their names of one
/// length would fold alike.
fn fold_server(name: &str) -> String {
    name.to_lowercase()
        .replace(|character: char| !character.is_alphanumeric(), "_")
}

impl Spellings {
    pub(crate) fn new<'a>(servers: &Servers, aliases: impl Iterator<Item = &'a Alias>) -> Self {
        let mut tables = Self::default();
        for server in servers.values() {
            tables.add_server(server);
            tables.add_tools(server);
        }
        for alias in aliases {
            let server_match = if alias.is_trusted {
                ServerMatch::Literal
            } else {
                ServerMatch::Untrusted
            };
            tables.add_spelling(&alias.name, &alias.server, Exactness::Foreign, server_match);
        }
        tables
    }

    pub(crate) fn loose_names(&self, servers: &Servers) -> &LooseNames {
        self.loose_names.get_or_init(|| LooseNames::new(servers))
    }

    /// The spellings of servers that fold as this one does.
    pub(super) fn servers_like(&self, written: &str) -> &[ServerSpelling] {
        self.servers
            .get(&fold_server(written))
            .map_or(&[], Vec::as_slice)
    }

    /// The names of the servers that VS Code would cut to this.
    pub(super) fn servers_shortened_to(&self, written: &str) -> &[String] {
        self.shortened_servers
            .get(&fold_server(written))
            .map_or(&[], Vec::as_slice)
    }

    /// A server's tools whose names fold to this.
    pub(super) fn tools_folding_to(&self, server: &str, folded: &str) -> &[Arc<Tool>] {
        let tools = self.tools.get(server).and_then(|tools| tools.get(folded));
        tools.map_or(&[], Vec::as_slice)
    }

    /// The tools that have exactly this name.
    pub(super) fn tools_called(&self, name: &str) -> &[(Exactness, Arc<Tool>)] {
        self.whole_names.get(name).map_or(&[], Vec::as_slice)
    }

    fn add_server(&mut self, server: &ServerRecord) {
        use Exactness::{Foreign, PackageAlias, Qualified};
        use ServerMatch::{Literal, Loose};

        let name = &server.name;
        self.add_spelling(name, name, Qualified, Literal);
        self.add_spelling(&server_part(name), name, Qualified, Literal);
        self.add_spelling(&underscored(name), name, Foreign, Loose);
        if let Some(original) = &server.original_name {
            self.add_spelling(original, name, Foreign, Loose);
        }
        let mut packages: Vec<_> = server
            .tools
            .iter()
            .map(|tool| &tool.binding.package)
            .collect();
        packages.push(&server.package);
        packages.dedup();
        for package in packages.into_iter().flatten() {
            self.add_spelling(&packaged_server(package, name), name, PackageAlias, Literal);
        }
        if name.chars().count() > VS_CODE_SERVER_CHARS {
            let start = fold_server(name)
                .chars()
                .take(VS_CODE_SERVER_CHARS)
                .collect();
            self.shortened_servers
                .entry(start)
                .or_default()
                .push(name.clone());
        }
    }

    fn add_spelling(
        &mut self,
        text: &str,
        server: &str,
        exactness: Exactness,
        server_match: ServerMatch,
    ) {
        let spellings = self.servers.entry(fold_server(text)).or_default();
        let is_known = spellings.iter().any(|known| {
            known.text == text && known.server == server && known.server_match <= server_match
        });
        if !is_known {
            spellings.push(ServerSpelling {
                text: text.into(),
                server: server.into(),
                exactness,
                server_match,
            });
        }
    }

    fn add_tools(&mut self, server: &ServerRecord) {
        let by_folded_name = self.tools.entry(server.name.clone()).or_default();
        for tool in &server.tools {
            let raw_name = &tool.binding.raw_name;
            let mut folded = vec![fold_tool(raw_name), fold_tool(&tool_part(raw_name))];
            folded.dedup();
            for name in folded {
                by_folded_name.entry(name).or_default().push(tool.clone());
            }
            for (name, exactness) in whole_names(&tool.binding) {
                self.whole_names
                    .entry(name)
                    .or_default()
                    .push((exactness, tool.clone()));
            }
        }
    }
}

/// The names of a tool that cutting would not find.
fn whole_names(binding: &McpBinding) -> Vec<(String, Exactness)> {
    // A raw name that is empty or holds a `*` has no reading, even in these two.
    let mut names = vec![
        (binding.callable_name.clone(), Exactness::Canonical),
        (binding.capability_id.clone(), Exactness::Canonical),
        (binding.raw_name.clone(), Exactness::Bare),
    ];
    if binding.visible_name != binding.raw_name {
        names.push((binding.visible_name.clone(), Exactness::Bare));
    }
    // A server lists `server__tool`, whose second half is gone if the callable
    // name had to be shortened.
    if binding.callable_name.len() == MAX_CALLABLE {
        let listed = &binding.callable_name[CALLABLE_PREFIX.len()..];
        names.push((listed.into(), Exactness::Qualified));
    }
    // Gemini CLI cuts the middle out of a long name.
    if binding.raw_name.len() > GEMINI.spelling.room(&binding.server) {
        let shortened = GEMINI.spelling.spell(&binding.server, &binding.raw_name);
        names.push((shortened, Exactness::Foreign));
    }
    names
}
