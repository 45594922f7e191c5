//! From a reference to its one tool, or to an error that helps.

use std::error::Error;
use std::sync::Arc;

use super::snapshot::Catalog;
use crate::context::Context;
use crate::diagnostic::{Code, Diagnostic};
use crate::lookup::{Meaning, Reading};
use crate::names::McpBinding;
use crate::policy::ToolWithRules;
use crate::result::{FailureKind, ToolError};
use crate::text::{best_three, did_you_mean, distance, quoted, quoted_list, shortened};
use crate::tool::Tool;

const MAX_CACHED_SPELLINGS: usize = 4096;
const MAX_QUOTED_CHARS: usize = 200;

/// Why a reference gave no tool.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ResolveError {
    /// No tool has that name.
    #[error("unknown tool {}{}", quoted(.reference), did_you_mean(.nearest))]
    Unknown {
        /// The reference as written.
        reference: String,
        /// The callable names that come nearest.
        nearest: Vec<String>,
    },
    /// Several tools have that name.
    #[error("{} is ambiguous; use one of {}", quoted(.reference), quoted_list(.candidates))]
    Ambiguous {
        /// The reference as written.
        reference: String,
        /// Their callable names, sorted.
        candidates: Vec<String>,
    },
    /// The server that it names could not be started.
    #[error("{0:#}")]
    Unavailable(#[source] Arc<dyn Error + Send + Sync>),
}

impl ResolveError {
    /// The failure of a call whose tool was not found. Unlike `?`, this keeps
    /// the kind, and leaves out the end of a server's log.
    pub fn to_tool_error(&self) -> ToolError {
        match self {
            Self::Unknown { .. } | Self::Ambiguous { .. } => {
                ToolError::new(FailureKind::Unknown, self.to_string())
            }
            Self::Unavailable(cause) => ToolError::new(FailureKind::Failed, cause.to_string()),
        }
    }

    pub(crate) fn to_tool_error_for(&self, context: &Context) -> ToolError {
        match self {
            Self::Unavailable(_) if context.is_operators() => {
                ToolError::new(FailureKind::Failed, self.to_string())
            }
            _ => self.to_tool_error(),
        }
    }
}

impl From<ResolveError> for Diagnostic {
    fn from(error: ResolveError) -> Self {
        Self::error(Code::UnresolvedTool, error)
    }
}

impl Catalog {
    /// Finds the one tool that a reference means, in any spelling.
    pub fn resolve(&self, reference: &str) -> Result<&Arc<Tool>, ResolveError> {
        if let Some(known) = self.by_callable_name().get(reference) {
            return Ok(&known.tool);
        }
        let mut candidates = match self.lookup().interpret(reference, None) {
            Meaning::Tool(found) => {
                return Ok(&self.by_callable_name()[&*found.tool.binding.callable_name].tool);
            }
            Meaning::Ambiguous(candidates) => candidates,
            Meaning::Pattern(_) | Meaning::Missing(_) | Meaning::Unknown => {
                return Err(ResolveError::Unknown {
                    reference: shortened(reference, MAX_QUOTED_CHARS),
                    nearest: self.nearest(reference),
                });
            }
        };
        // A model reads this error, and must not learn of denied tools from it.
        candidates.retain(|name| {
            let known = self.by_callable_name().get(&**name);
            known.is_none_or(|known| !self.is_denied(&known.tool))
        });
        let reference = shortened(reference, MAX_QUOTED_CHARS);
        if candidates.is_empty() {
            let nearest = Vec::new();
            return Err(ResolveError::Unknown { reference, nearest });
        }
        Err(ResolveError::Ambiguous {
            reference,
            candidates,
        })
    }

    /// The error, with the names by which the calling model knows the tools.
    #[doc(hidden)]
    pub fn in_callers_words(&self, mut error: ResolveError, context: &Context) -> ResolveError {
        if let ResolveError::Unknown { nearest: names, .. }
        | ResolveError::Ambiguous {
            candidates: names, ..
        } = &mut error
        {
            for name in names {
                if let Some(known) = self.by_callable_name().get(&**name) {
                    *name = context.name_of(&known.tool.binding);
                }
            }
        }
        error
    }

    /// Resolves a reference for a call. Each spelling is worked out only once.
    pub(crate) fn resolve_cached(&self, reference: &str) -> Option<Arc<ToolWithRules>> {
        if let Some(known) = self.by_callable_name().get(reference) {
            return Some(known.clone());
        }
        if let Some(known) = self.by_spelling.read().ok()?.get(reference) {
            return Some(known.clone());
        }
        let Meaning::Tool(found) = self.lookup().interpret(reference, None) else {
            return None;
        };
        let known = self
            .by_callable_name()
            .get(&*found.tool.binding.callable_name)?;
        if let Ok(mut cache) = self.by_spelling.write()
            && cache.len() < MAX_CACHED_SPELLINGS
        {
            cache.insert(reference.into(), known.clone());
        }
        Some(known.clone())
    }

    /// The callable names that a mistaken reference most likely meant.
    pub fn nearest(&self, reference: &str) -> Vec<String> {
        let readings = self.lookup().readings(reference);
        let after_marks = reference
            .rsplit(['/', ':', '.'])
            .next()
            .unwrap_or(reference);
        let last_part = after_marks.rsplit("__").next().unwrap_or(after_marks);
        let mut scored = Vec::new();
        for tool in self.unsorted_tools() {
            if let Some(distance) = distance_to(&tool.binding, &readings, last_part) {
                scored.push((distance, tool.binding.callable_name.as_str()));
            }
        }
        best_three(scored).into_iter().map(Into::into).collect()
    }
}

/// A tool counts as a little nearer if the reference names its server.
fn distance_to(tool: &McpBinding, readings: &[Reading], last_part: &str) -> Option<usize> {
    let on_its_server = readings
        .iter()
        .filter(|reading| reading.server.name == tool.server)
        .filter_map(|reading| distance(reading.tool, &tool.raw_name))
        .min();
    on_its_server.or_else(|| Some(1 + distance(last_part, &tool.raw_name)?))
}
