//! The ways in which hosts and authors write a server and a tool.
//!
//! A reference is cut at every separator, and each half is looked up. No cut is trusted alone.

use std::sync::Arc;

use foldhash::HashMap;

use crate::catalog::Parts;
use crate::names::{packaged_server, server_part, tool_part};
use crate::text::glob_matches;
use crate::{Catalog, ServerRecord, Tool};

/// No host makes a longer name, and cutting a reference costs the square of its length.
const MAX_REFERENCE: usize = 512;
/// VS Code keeps this much of a server's name.
const VS_CODE_PREFIX: usize = 13;

/// How exactly a reference names a tool. The most exact level with a match decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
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
#[doc(hidden)]
pub enum Naming {
    /// By its own name, or by an alias that the user declared.
    Literal,
    /// By a name that differs in case or punctuation, or was cut short.
    Loose,
    /// By an alias from a project's files, which binds but never permits.
    Untrusted,
}

/// One way to read a reference as a server and a tool.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Reading<'a> {
    /// The server.
    pub server: &'a ServerRecord,
    /// The tool as written. It is `*` where the reference names only the server.
    pub tool: &'a str,
    /// How exact the form is.
    pub exactness: Exactness,
    /// How surely the server is named.
    pub naming: Naming,
}

impl Reading<'_> {
    /// Whether it stands for any number of the server's tools.
    pub fn is_pattern(&self) -> bool {
        self.tool.contains('*')
    }
}

#[derive(Clone)]
pub(crate) struct Alias {
    pub(crate) name: String,
    pub(crate) server: String,
    pub(crate) naming: Naming,
}

struct ServerSpelling {
    text: String,
    server: String,
    exactness: Exactness,
    naming: Naming,
}

/// Look-up tables, built when a reference first needs them.
#[derive(Default)]
pub(crate) struct Spellings {
    servers: HashMap<String, Vec<ServerSpelling>>,
    shortened_servers: HashMap<String, Vec<String>>,
    /// By server, then by the tool's folded name.
    tools: HashMap<String, HashMap<String, Vec<Arc<Tool>>>>,
    /// Names that stand without a server.
    pub(crate) whole: HashMap<String, Vec<(Exactness, Arc<Tool>)>>,
}

/// Hosts differ in which punctuation they keep; Codex keeps none.
fn fold(name: &str) -> String {
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && character != '*',
        "_",
    )
}

/// Folds a server's name. Other alphabets are kept, or all their names of one length would meet.
fn fold_server(name: &str) -> String {
    name.to_lowercase()
        .replace(|character: char| !character.is_alphanumeric(), "_")
}

impl Spellings {
    pub(crate) fn new(parts: &Parts) -> Self {
        let mut tables = Self::default();
        for server in parts.servers.values() {
            tables.add_server(server);
        }
        for Alias {
            name,
            server,
            naming,
        } in &parts.aliases
        {
            tables.spell(name, server, Exactness::Foreign, *naming);
        }
        tables
    }

    fn spell(&mut self, text: &str, server: &str, exactness: Exactness, naming: Naming) {
        let spellings = self.servers.entry(fold_server(text)).or_default();
        if !spellings
            .iter()
            .any(|known| known.text == text && known.server == server && known.naming <= naming)
        {
            spellings.push(ServerSpelling {
                text: text.into(),
                server: server.into(),
                exactness,
                naming,
            });
        }
    }

    fn add_server(&mut self, server: &ServerRecord) {
        let name = &server.name;
        self.spell(name, name, Exactness::Qualified, Naming::Literal);
        self.spell(
            &server_part(name),
            name,
            Exactness::Qualified,
            Naming::Literal,
        );
        for other in [&crate::text::underscored(name)]
            .into_iter()
            .chain(&server.original_name)
        {
            self.spell(other, name, Exactness::Foreign, Naming::Loose);
        }
        let mut packages: Vec<_> = server
            .tools
            .iter()
            .map(|tool| &tool.binding.package)
            .collect();
        packages.push(&server.package);
        packages.dedup();
        for package in packages.into_iter().flatten() {
            self.spell(
                &packaged_server(package, name),
                name,
                Exactness::PackageAlias,
                Naming::Literal,
            );
        }
        if name.chars().count() > VS_CODE_PREFIX {
            let prefix = fold_server(name).chars().take(VS_CODE_PREFIX).collect();
            self.shortened_servers
                .entry(prefix)
                .or_default()
                .push(name.clone());
        }
        let by_name = self.tools.entry(name.clone()).or_default();
        for tool in &server.tools {
            let (raw, visible) = (&tool.binding.raw_name, &tool.binding.visible_name);
            let mut keys = vec![fold(raw), fold(&tool_part(raw))];
            keys.dedup();
            for key in keys {
                by_name.entry(key).or_default().push(tool.clone());
            }
            let mut whole = vec![
                (raw.clone(), Exactness::Bare),
                (visible.clone(), Exactness::Bare),
            ];
            whole.dedup();
            // Looked up whole, because a name that is empty or holds a `*` has no reading.
            whole.push((tool.binding.capability_id.clone(), Exactness::Canonical));
            // A long callable name is cut, so `server__tool` made from it has no halves to look up.
            if tool.binding.callable_name.len() == crate::names::MAX_CALLABLE {
                whole.push((
                    tool.binding.callable_name["mcp__".len()..].into(),
                    Exactness::Qualified,
                ));
            }
            whole.extend(gemini_shortened(name, raw).map(|short| (short, Exactness::Foreign)));
            for (key, exactness) in whole {
                self.whole
                    .entry(key)
                    .or_default()
                    .push((exactness, tool.clone()));
            }
        }
    }
}

fn gemini_shortened(server: &str, tool: &str) -> Option<String> {
    let name = (server.len() + tool.len() > 58).then(|| format!("mcp_{server}_{tool}"))?;
    Some(format!(
        "{}...{}",
        name.get(..30)?,
        name.get(name.len() - 30..)?
    ))
}

impl Catalog {
    /// Every way to read a reference as one of this catalog's servers and some tool name.
    #[doc(hidden)]
    pub fn readings<'a>(&'a self, reference: &'a str) -> Vec<Reading<'a>> {
        let mut readings = Vec::new();
        if reference.len() > MAX_REFERENCE {
            return readings;
        }
        let mut read = |text: &'a str, separator: &str, form: Exactness| {
            for at in (1..text.len())
                .filter(|at| text.as_bytes()[*at..].starts_with(separator.as_bytes()))
            {
                let tool = &text[at + separator.len()..];
                if !tool.is_empty() {
                    self.read_server(&text[..at], tool, form, &mut readings);
                }
            }
        };
        let mut server_only = reference.strip_prefix("mcp-server:");
        if let Some(rest) = reference.strip_prefix("mcp__") {
            read(rest, "__", Exactness::Canonical);
            server_only = Some(rest.strip_suffix("__").unwrap_or(rest));
        } else if let Some(rest) = reference.strip_prefix("mcp-tool:") {
            read(rest, "/", Exactness::Canonical);
        } else if server_only.is_none() {
            ["/", ".", "__", ":"]
                .into_iter()
                .for_each(|separator| read(reference, separator, Exactness::Qualified));
            read(reference, "_", Exactness::Foreign);
            if let Some(rest) = reference.strip_prefix("mcp_") {
                read(rest, "_", Exactness::Foreign);
                readings.extend(self.read_shortened(rest));
            }
        }
        if let Some(server) = server_only {
            self.read_server(server, "*", Exactness::Canonical, &mut readings);
        }
        readings
    }

    fn read_server<'a>(
        &'a self,
        written: &str,
        tool: &'a str,
        form: Exactness,
        out: &mut Vec<Reading<'a>>,
    ) {
        if written.contains('*') {
            return;
        }
        let mut look_up = |text: &str, form: Exactness, only_unpackaged: bool| {
            for spelling in self
                .spellings()
                .servers
                .get(&fold_server(text))
                .into_iter()
                .flatten()
            {
                let Some(server) = self.server(&spelling.server) else {
                    continue;
                };
                if only_unpackaged && server.package.is_some() {
                    continue;
                }
                let (exactness, naming) = match (
                    spelling.text == text && !only_unpackaged,
                    spelling.exactness,
                ) {
                    (true, Exactness::Qualified) => (form, spelling.naming),
                    (true, exactness) => (form.max(exactness), spelling.naming),
                    (false, _) => (Exactness::Foreign, spelling.naming.max(Naming::Loose)),
                };
                out.push(Reading {
                    server,
                    tool,
                    exactness,
                    naming,
                });
            }
        };
        look_up(written, form, false);
        if let Some(connector) = written.strip_prefix("claude_ai_") {
            look_up(connector, Exactness::Foreign, false);
        }
        // The user's own copy of a server stands in for the one that some plugin would bring.
        if let Some(packaged) = written.strip_prefix("plugin_") {
            for (at, _) in packaged.match_indices('_') {
                look_up(&packaged[at + 1..], Exactness::Foreign, true);
            }
        }
    }

    fn read_shortened<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Reading<'a>> {
        let halves = text.split_at_checked(VS_CODE_PREFIX);
        let found = halves.and_then(|(prefix, rest)| {
            let tool = rest
                .strip_prefix('_')
                .or(prefix.ends_with('_').then_some(rest))?;
            Some((
                self.spellings()
                    .shortened_servers
                    .get(&fold_server(prefix))?,
                tool,
            ))
        });
        found.into_iter().flat_map(move |(servers, tool)| {
            let servers = servers.iter().filter_map(|name| self.server(name));
            servers.map(move |server| Reading {
                server,
                tool,
                exactness: Exactness::Foreign,
                naming: Naming::Loose,
            })
        })
    }

    /// The tools that a reading could mean, denied ones too, each with how exact the match is.
    #[doc(hidden)]
    pub fn tools_read<'a>(
        &'a self,
        reading: Reading<'a>,
    ) -> impl Iterator<Item = (Exactness, &'a Arc<Tool>)> {
        let (written, folded) = (reading.tool, fold(reading.tool));
        let candidates = if reading.is_pattern() {
            reading.server.tools()
        } else {
            let by_name = self.spellings().tools.get(&reading.server.name);
            by_name
                .and_then(|tools| tools.get(&folded))
                .map_or(&[][..], Vec::as_slice)
        };
        candidates.iter().filter_map(move |tool| {
            let raw = &tool.binding.raw_name;
            if glob_matches(written, raw) || *written == tool_part(raw) {
                return Some((reading.exactness, tool));
            }
            // Names in other alphabets all fold to underscores, and must not be taken for each other.
            let is_close =
                written.is_ascii() && (!reading.is_pattern() || glob_matches(&folded, &fold(raw)));
            is_close.then_some((Exactness::Foreign, tool))
        })
    }
}
