//! Cuts a reference into a server and a tool, in every way that finds a server.

use std::sync::Arc;

use toolbind_reference::hosts::{GATEWAY_NAME, HOSTS};
use toolbind_reference::{CONNECTOR_PREFIX, Explicit, FOREIGN_PREFIX, PACKAGE_PREFIX};

use super::server::{ServerRecord, Servers};
use super::spellings::{Exactness, ServerMatch, Spellings, VS_CODE_SERVER_CHARS, fold_tool};
use crate::names::tool_part;
use crate::text::glob_matches;
use crate::tool::Tool;

/// No host makes a longer name, and cutting one costs the square of its length.
const MAX_REFERENCE_BYTES: usize = 512;

/// A catalog's servers, with the tables of their spellings. It knows no rules,
/// so it finds denied tools too.
#[derive(Clone, Copy, Debug)]
pub struct Lookup<'a> {
    pub(crate) servers: &'a Servers,
    pub(crate) spellings: &'a Spellings,
}

/// One way to read a reference as a server and a tool.
#[derive(Clone, Copy, Debug)]
pub struct Reading<'a> {
    /// The server.
    pub server: &'a ServerRecord,
    /// The tool as written. It is `*` where the reference names only the server.
    pub tool: &'a str,
    /// How exact the form is.
    pub exactness: Exactness,
    /// How surely the server is named.
    pub server_match: ServerMatch,
}

impl Reading<'_> {
    /// Whether it stands for any number of the server's tools.
    pub fn is_pattern(&self) -> bool {
        self.tool.contains('*')
    }
}

impl<'a> Lookup<'a> {
    /// Every way to read a reference as a known server and some tool's name.
    pub fn readings(self, reference: &'a str) -> Vec<Reading<'a>> {
        if reference.len() > MAX_REFERENCE_BYTES {
            return Vec::new();
        }
        let mut reader = Reader {
            lookup: self,
            readings: Vec::new(),
        };
        match Explicit::parse(reference) {
            Some(Explicit::Callable(rest)) => {
                reader.cut(rest, "__", Exactness::Canonical);
                let server = rest.strip_suffix("__").unwrap_or(rest);
                reader.read_halves(server, "*", Exactness::Canonical);
            }
            Some(Explicit::Capability(rest)) => reader.cut(rest, "/", Exactness::Canonical),
            Some(Explicit::Server(server)) => reader.read_halves(server, "*", Exactness::Canonical),
            None => {
                for separator in ["/", ".", "__", ":"] {
                    reader.cut(reference, separator, Exactness::Qualified);
                }
                reader.cut(reference, "_", Exactness::Foreign);
                if let Some(rest) = reference.strip_prefix(FOREIGN_PREFIX) {
                    reader.cut(rest, "_", Exactness::Foreign);
                    reader.read_as_vs_code(rest);
                }
            }
        }
        reader.read_behind_gateway(reference);
        reader.readings
    }

    /// The tools that a reading could mean, each with how exact the match is.
    pub fn tools_read(
        self,
        reading: Reading<'a>,
    ) -> impl Iterator<Item = (Exactness, &'a Arc<Tool>)> {
        let written = reading.tool;
        let folded = fold_tool(written);
        let candidates = if reading.is_pattern() {
            reading.server.tools()
        } else {
            self.spellings
                .tools_folding_to(&reading.server.name, &folded)
        };
        candidates.iter().filter_map(move |tool| {
            let raw_name = &tool.binding.raw_name;
            if glob_matches(written, raw_name) || *written == tool_part(raw_name) {
                return Some((reading.exactness, tool));
            }
            // Names in other alphabets all fold to underscores, and must not
            // be taken for each other.
            let folds_alike = written.is_ascii()
                && (!reading.is_pattern() || glob_matches(&folded, &fold_tool(raw_name)));
            folds_alike.then_some((Exactness::Foreign, tool))
        })
    }
}

/// Collects the readings of one reference.
struct Reader<'a> {
    lookup: Lookup<'a>,
    readings: Vec<Reading<'a>>,
}

impl<'a> Reader<'a> {
    /// Tries each place where the separator stands. Places may overlap, as in `___`.
    fn cut(&mut self, text: &'a str, separator: &str, form: Exactness) {
        for at in 1..text.len() {
            if text.as_bytes()[at..].starts_with(separator.as_bytes()) {
                self.read_halves(&text[..at], &text[at + separator.len()..], form);
            }
        }
    }

    fn read_halves(&mut self, server: &str, tool: &'a str, form: Exactness) {
        if server.contains('*') || tool.is_empty() {
            return;
        }
        self.read_server(server, tool, form);
        if let Some(connector) = server.strip_prefix(CONNECTOR_PREFIX) {
            self.read_server(connector, tool, Exactness::Foreign);
        }
        if let Some(packaged) = server.strip_prefix(PACKAGE_PREFIX) {
            for (at, _) in packaged.match_indices('_') {
                self.read_stand_in(&packaged[at + 1..], tool);
            }
        }
    }

    fn read_server(&mut self, written: &str, tool: &'a str, form: Exactness) {
        for spelling in self.lookup.spellings.servers_like(written) {
            let mut server_match = spelling.server_match;
            let exactness = if spelling.text != written {
                server_match = server_match.max(ServerMatch::Loose);
                Exactness::Foreign
            } else if spelling.exactness == Exactness::Qualified {
                // The server's own name is as exact as the form around it.
                form
            } else {
                form.max(spelling.exactness)
            };
            self.add(&spelling.server, tool, exactness, server_match);
        }
    }

    /// The user's own copy of a server stands in for the one that some plugin
    /// would bring.
    fn read_stand_in(&mut self, written: &str, tool: &'a str) {
        for spelling in self.lookup.spellings.servers_like(written) {
            let server = self.lookup.servers.get(&spelling.server);
            if server.is_some_and(|server| server.package.is_none()) {
                let server_match = spelling.server_match.max(ServerMatch::Loose);
                self.add(&spelling.server, tool, Exactness::Foreign, server_match);
            }
        }
    }

    /// A host puts its name for toolbind before the `server__tool` that we list.
    fn read_behind_gateway(&mut self, reference: &'a str) {
        let mut spellings = HOSTS.iter().map(|host| &host.spelling);
        if let Some(listed) = spellings.find_map(|it| it.tool_of(reference, GATEWAY_NAME)) {
            self.cut(listed, "__", Exactness::Foreign);
        }
    }

    /// VS Code cuts a server's name short, and adds `_` unless it ends in one.
    fn read_as_vs_code(&mut self, text: &'a str) {
        let Some((start, rest)) = text.split_at_checked(VS_CODE_SERVER_CHARS) else {
            return;
        };
        let tool = match rest.strip_prefix('_') {
            Some(tool) => tool,
            None if start.ends_with('_') => rest,
            None => return,
        };
        for server in self.lookup.spellings.servers_shortened_to(start) {
            self.add(server, tool, Exactness::Foreign, ServerMatch::Loose);
        }
    }

    fn add(
        &mut self,
        server: &str,
        tool: &'a str,
        exactness: Exactness,
        server_match: ServerMatch,
    ) {
        // An alias may name a server that is not here.
        if let Some(server) = self.lookup.servers.get(server) {
            self.readings.push(Reading {
                server,
                tool,
                exactness,
                server_match,
            });
        }
    }
}
