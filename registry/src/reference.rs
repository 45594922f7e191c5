//! Decides which tool a reference means.

use std::fmt;
use std::sync::Arc;

use crate::likeness::{best, did_you_mean, distance};
use crate::text::{quoted, quoted_list, shortened};
use crate::{Catalog, Exactness, Naming, Reading, Tool};

/// What a reference stands for in a catalog.
#[doc(hidden)]
pub enum Meaning<'a> {
    /// One tool.
    Tool {
        /// The tool.
        tool: &'a Arc<Tool>,
        /// How exact the reference is.
        exactness: Exactness,
        /// How surely it names the server.
        naming: Naming,
    },
    /// A wildcard within one server, or that whole server.
    Pattern(Reading<'a>),
    /// Several tools or servers fit equally well. These are their exact names.
    Ambiguous(Vec<String>),
    /// A known server that has no such tool, or whose tools are not known.
    Missing(Reading<'a>),
    /// Nothing here.
    Unknown,
}

/// Why a reference gave no tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResolveError {
    /// No tool has that name.
    Unknown {
        /// The reference as written.
        reference: String,
        /// The callable names that come nearest.
        nearest: Vec<String>,
    },
    /// Several tools have that name.
    Ambiguous {
        /// The reference as written.
        reference: String,
        /// Their callable names, sorted.
        candidates: Vec<String>,
    },
    /// The server that it names could not be started, for this reason.
    Unavailable(String),
}

impl fmt::Display for ResolveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown { reference, nearest } => {
                write!(
                    f,
                    "unknown tool {}{}",
                    quoted(reference),
                    did_you_mean(nearest)
                )
            }
            Self::Ambiguous {
                reference,
                candidates,
            } => {
                write!(
                    f,
                    "{} is ambiguous; use one of {}",
                    quoted(reference),
                    quoted_list(candidates)
                )
            }
            Self::Unavailable(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for ResolveError {}

/// Keeps the items with the lowest rank.
fn keep_best<T, K: Ord>(items: &mut Vec<T>, rank: impl Fn(&T) -> K) {
    let lowest = items.iter().map(&rank).min();
    items.retain(|item| Some(rank(item)) == lowest);
}

impl Catalog {
    /// Finds the one tool that a reference means, in any spelling.
    pub fn resolve(&self, reference: &str) -> Result<&Arc<Tool>, ResolveError> {
        if let Some(slot) = self.slots.get(reference) {
            return Ok(&slot.tool);
        }
        let written = || shortened(reference, 200);
        match self.interpret(reference, None) {
            Meaning::Tool { tool, .. } => Ok(&self.slots[&*tool.binding.callable_name].tool),
            Meaning::Ambiguous(mut candidates) => {
                // A model reads this error, and must not learn of denied tools from it.
                candidates.retain(|name| {
                    self.slots
                        .get(&**name)
                        .is_none_or(|slot| !self.is_denied(&slot.tool))
                });
                Err(match candidates[..] {
                    [] => ResolveError::Unknown {
                        reference: written(),
                        nearest: candidates,
                    },
                    _ => ResolveError::Ambiguous {
                        reference: written(),
                        candidates,
                    },
                })
            }
            _ => Err(ResolveError::Unknown {
                reference: written(),
                nearest: self.nearest(reference),
            }),
        }
    }

    /// Every tool that a reference without wildcards could mean.
    pub(crate) fn matches<'a>(
        &'a self,
        reference: &str,
        readings: &[Reading<'a>],
    ) -> Vec<(Exactness, Naming, &'a Arc<Tool>)> {
        let callable = self
            .slots
            .get(reference)
            .map(|slot| (Exactness::Canonical, Naming::Literal, &slot.tool));
        let whole = self.spellings().whole.get(reference).into_iter().flatten();
        let whole = whole.map(|(exactness, tool)| (*exactness, Naming::Literal, tool));
        let read = readings
            .iter()
            .filter(|reading| !reading.is_pattern())
            .flat_map(|reading| {
                // `mcp__a__b__c` can be cut two ways, but is the callable name of only one tool.
                let floor = if callable.is_some() {
                    Exactness::PackageAlias
                } else {
                    Exactness::Canonical
                };
                self.tools_read(*reading)
                    .map(move |(exactness, tool)| (exactness.max(floor), reading.naming, tool))
            });
        callable.into_iter().chain(whole).chain(read).collect()
    }

    /// Works out what a reference stands for. Tools of `package` come before all others.
    #[doc(hidden)]
    pub fn interpret<'a>(&'a self, reference: &'a str, package: Option<&str>) -> Meaning<'a> {
        let is_other = |server: &str| {
            package.is_none() || self.server(server).and_then(|it| it.package.as_deref()) != package
        };
        let mut readings = self.readings(reference);
        let mut matches = self.matches(reference, &readings);
        // A plugin's own server keeps its name even when it lacks the tool and another has it.
        if readings
            .iter()
            .any(|it| it.server.original_name.is_some() && !is_other(&it.server.name))
        {
            matches.retain(|(_, _, tool)| !is_other(&tool.binding.server));
        }
        keep_best(&mut matches, |(exactness, _, tool)| {
            (is_other(&tool.binding.server), *exactness)
        });
        matches.sort_by_key(|(_, naming, tool)| (&tool.binding.callable_name, *naming));
        matches.dedup_by_key(|(_, _, tool)| &tool.binding.callable_name);
        match matches[..] {
            [(exactness, naming, tool)] => {
                return Meaning::Tool {
                    tool,
                    exactness,
                    naming,
                };
            }
            [_, _, ..] => {
                return Meaning::Ambiguous(
                    matches
                        .iter()
                        .map(|it| it.2.binding.callable_name.clone())
                        .collect(),
                );
            }
            [] => {}
        }
        keep_best(&mut readings, |it| {
            (is_other(&it.server.name), it.exactness, !it.is_pattern())
        });
        readings.sort_by_key(|reading| (&reading.server.name, reading.naming));
        readings.dedup_by_key(|reading| &reading.server.name);
        match readings[..] {
            [] => Meaning::Unknown,
            [reading] if reading.is_pattern() => Meaning::Pattern(reading),
            [reading, ..] if !reading.is_pattern() => Meaning::Missing(reading),
            _ => Meaning::Ambiguous(
                readings
                    .iter()
                    .map(|it| format!("mcp-tool:{}/{}", it.server.name, it.tool))
                    .collect(),
            ),
        }
    }

    /// The callable names that a mistaken reference most likely meant.
    pub fn nearest(&self, reference: &str) -> Vec<String> {
        let readings = self.readings(reference);
        let last = reference
            .rsplit(['/', ':', '.'])
            .next()
            .and_then(|rest| rest.rsplit("__").next());
        let scored = self
            .all_tools()
            .filter(|tool| !self.is_denied(tool))
            .filter_map(|tool| {
                let binding = &tool.binding;
                let own = readings
                    .iter()
                    .filter(|reading| reading.server.name == binding.server);
                let own = own
                    .filter_map(|reading| distance(reading.tool, &binding.raw_name))
                    .min();
                let other = || Some(1 + distance(last?, &binding.raw_name)?);
                Some((own.or_else(other)?, binding.callable_name.as_str()))
            });
        best(scored).into_iter().map(Into::into).collect()
    }
}
