//! What `inventory` collects for each linked tool.

use std::fmt;

use schemars::JsonSchema;

use super::metadata::{Annotations, McpTool};
use super::plugin::Plugin;
use crate::context::{Context, Need};
use crate::result::{ToolOutput, ToolResult, from_outcome};
use crate::schema::{Describe, OutputSchema};
use crate::sync::BoxFuture;

/// A started tool.
pub enum Run<'a> {
    /// A sync tool has finished already, and needs no allocation.
    Done(ToolResult),
    /// An async tool has yet to be polled.
    Pending(BoxFuture<'a, ToolResult>),
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(result) => f.debug_tuple("Done").field(result).finish(),
            Self::Pending(_) => f.write_str("Pending"),
        }
    }
}

/// One linked tool.
#[derive(Debug)]
pub struct Entry {
    /// The crate that declares it.
    pub plugin: &'static Plugin,
    /// Its raw name.
    pub name: &'static str,
    /// The name shown to people.
    pub title: Option<&'static str>,
    /// A package in place of the plugin's.
    pub package: Option<&'static str>,
    /// What the model reads.
    pub description: &'static str,
    /// Hints about its effects.
    pub annotations: Annotations,
    /// The state that it takes.
    pub needs: &'static [Need],
    /// Whether it is an `async fn`.
    pub is_async: bool,
    /// Derives the schema of its arguments.
    pub input: Describe,
    /// Derives the schema of its structured content.
    pub output: fn() -> Option<OutputSchema>,
    /// Parses JSON text straight into the tool's own type, and starts the tool.
    pub start: for<'a> fn(&str, &'a Context) -> serde_json::Result<Run<'a>>,
}

inventory::collect!(Entry);

impl Entry {
    /// The entry of a tool that is written as a type.
    pub const fn of<T: McpTool>(
        plugin: &'static Plugin,
        title: Option<&'static str>,
        package: Option<&'static str>,
    ) -> Self {
        Self {
            plugin,
            name: T::RAW_TOOL_NAME,
            title,
            package,
            description: T::DESCRIPTION,
            annotations: T::ANNOTATIONS,
            needs: T::NEEDS,
            is_async: true,
            input: <T::Input as JsonSchema>::json_schema,
            output: <T::Output as ToolOutput>::schema,
            start: |arguments, context| {
                let running = T::call(serde_json::from_str(arguments)?, context);
                Ok(Run::Pending(Box::pin(async {
                    from_outcome(running.await)
                })))
            },
        }
    }
}
