//! Decides, among its readings, what a reference means.

use std::sync::Arc;

use toolbind_reference::capability_id;

use super::readings::{Lookup, Reading};
use super::spellings::{Exactness, ServerMatch};
use crate::tool::Tool;

/// What a reference stands for in a catalog.
#[derive(Debug)]
pub enum Meaning<'a> {
    /// One tool.
    Tool(ToolMatch<'a>),
    /// A wildcard within one server, or that whole server.
    Pattern(Reading<'a>),
    /// Several tools or servers fit equally well. These are their exact names.
    Ambiguous(Vec<String>),
    /// A known server that has no such tool, or whose tools are not known.
    Missing(Reading<'a>),
    /// Nothing here.
    Unknown,
}

/// A tool that a reference could mean.
#[derive(Clone, Copy, Debug)]
pub struct ToolMatch<'a> {
    /// The tool.
    pub tool: &'a Arc<Tool>,
    /// How exact the reference is.
    pub exactness: Exactness,
    /// How surely it names the server.
    pub server_match: ServerMatch,
}

impl<'a> Lookup<'a> {
    /// Works out what a reference stands for. The servers of `package` come
    /// before all others.
    pub fn interpret(self, reference: &'a str, package: Option<&str>) -> Meaning<'a> {
        let is_outside_package = |server: &str| {
            let server = self.servers.get(server);
            !server.is_some_and(|server| server.is_in_package(package))
        };
        let mut readings = self.readings(reference);
        drop_diverting_aliases(&mut readings);
        let mut matches = self.matches(reference, &readings);

        // A plugin's server that was renamed still owns its old name within
        // the plugin, even if it lacks the tool and the other server has it.
        let names_renamed_server = readings.iter().any(|reading| {
            reading.server.original_name.is_some() && !is_outside_package(&reading.server.name)
        });
        if names_renamed_server {
            matches.retain(|found| !is_outside_package(&found.tool.binding.server));
        }

        if !matches.is_empty() {
            keep_lowest(&mut matches, |found| {
                (
                    is_outside_package(&found.tool.binding.server),
                    found.exactness,
                )
            });
            return meaning_of_matches(matches);
        }
        keep_lowest(&mut readings, |reading| {
            (
                is_outside_package(&reading.server.name),
                reading.exactness,
                !reading.is_pattern(),
            )
        });
        meaning_of_readings(readings)
    }

    /// Every tool that a reference without wildcards could mean.
    pub(crate) fn matches(self, reference: &str, readings: &[Reading<'a>]) -> Vec<ToolMatch<'a>> {
        let mut matches = Vec::new();
        // The best rank that a match by a reading can get.
        let mut best_for_readings = Exactness::Canonical;
        for (exactness, tool) in self.spellings.tools_called(reference) {
            // `mcp__a__b__c` can be cut in two ways, but is the callable name
            // of only one tool. That one must win, so readings rank one lower.
            if tool.binding.callable_name == reference {
                best_for_readings = Exactness::PackageAlias;
            }
            matches.push(ToolMatch {
                tool,
                exactness: *exactness,
                server_match: ServerMatch::Literal,
            });
        }
        for reading in readings.iter().filter(|reading| !reading.is_pattern()) {
            for (exactness, tool) in self.tools_read(*reading) {
                matches.push(ToolMatch {
                    tool,
                    exactness: exactness.max(best_for_readings),
                    server_match: reading.server_match,
                });
            }
        }
        matches
    }
}

/// A project's alias must not lead a reference away from a server that the
/// name means without it. That server may not have listed its tools yet.
fn drop_diverting_aliases(readings: &mut Vec<Reading>) {
    let is_untrusted = |reading: &Reading| reading.server_match == ServerMatch::Untrusted;
    if !readings.iter().any(is_untrusted) {
        return;
    }
    let mut others = readings.clone();
    others.retain(|reading| !is_untrusted(reading));
    // Readings with one tool name come from one cut.
    readings.retain(|reading| {
        let diverts = |other: &Reading| {
            other.tool == reading.tool && other.server.name != reading.server.name
        };
        !is_untrusted(reading) || !others.iter().any(diverts)
    });
}

fn keep_lowest<T, K: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> K) {
    if let Some(lowest) = items.iter().map(&rank).min() {
        items.retain(|item| rank(item) == lowest);
    }
}

fn meaning_of_matches(mut matches: Vec<ToolMatch>) -> Meaning {
    // Of several matches for one tool, the surest stays.
    matches.sort_by_key(|found| (&found.tool.binding.callable_name, found.server_match));
    matches.dedup_by_key(|found| &found.tool.binding.callable_name);
    if let [only] = matches[..] {
        return Meaning::Tool(only);
    }
    let names = matches
        .iter()
        .map(|found| found.tool.binding.callable_name.clone());
    Meaning::Ambiguous(names.collect())
}

/// The meaning of a reference that matches no single tool. Either all of its
/// readings are patterns, or none is.
fn meaning_of_readings(mut readings: Vec<Reading>) -> Meaning {
    readings.sort_by_key(|reading| (&reading.server.name, reading.server_match));
    readings.dedup_by_key(|reading| &reading.server.name);
    match readings[..] {
        [] => Meaning::Unknown,
        [first, ..] if !first.is_pattern() => Meaning::Missing(first),
        [only] => Meaning::Pattern(only),
        _ => {
            let names = readings
                .iter()
                .map(|reading| capability_id(&reading.server.name, reading.tool));
            Meaning::Ambiguous(names.collect())
        }
    }
}
