//! What a plugin crate leaves in the binary, and how `link!` selects it.

use crate::output::Returns;
use crate::schema::derive::{Describe, OutputSchema};
use crate::state::Need;
use crate::{Annotations, BoxFuture, Context, McpTool, ToolResult};

/// A plugin crate, as its `plugin!` declares it.
#[derive(Debug)]
pub struct Plugin {
    /// The one server that the crate owns.
    pub server: &'static str,
    /// The package name, used in aliases.
    pub package: &'static str,
    /// The crate's name.
    pub crate_name: &'static str,
    /// The crate's version.
    pub version: &'static str,
}

#[doc(hidden)]
#[linkme::distributed_slice]
pub static PLUGINS: [&'static Plugin];

/// The plugins that a program chose with `link!`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linked(#[doc(hidden)] pub &'static [&'static Plugin]);

impl Linked {
    /// The listed plugins.
    pub fn plugins(self) -> &'static [&'static Plugin] {
        self.0
    }

    /// The plugins that are in the binary but not in the list. None of their tools is registered.
    pub fn unlisted(self) -> Vec<&'static Plugin> {
        let mut unlisted: Vec<_> = PLUGINS
            .iter()
            .copied()
            .filter(|plugin| !self.0.iter().any(|own| own.is(plugin)))
            .collect();
        unlisted.sort_by_key(|plugin| plugin.crate_name);
        unlisted
    }
}

impl Plugin {
    /// Compares addresses, so that another crate with the same names cannot pass for this one.
    #[doc(hidden)]
    pub fn is(&self, other: &Plugin) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A started tool. A sync one has finished already, and needs no allocation.
#[doc(hidden)]
pub enum Run<'a> {
    Done(ToolResult),
    Pending(BoxFuture<'a, ToolResult>),
}

/// One linked tool. `start` parses the arguments straight into the tool's own type.
#[doc(hidden)]
pub struct Entry {
    pub plugin: &'static Plugin,
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub package: Option<&'static str>,
    pub description: &'static str,
    pub annotations: Annotations,
    pub needs: &'static [Need],
    pub is_async: bool,
    pub input: Describe,
    pub output: fn() -> Option<OutputSchema>,
    pub start: for<'a> fn(&str, &'a Context) -> serde_json::Result<Run<'a>>,
}

inventory::collect!(Entry);

#[doc(hidden)]
impl Entry {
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
            input: <T::Input as schemars::JsonSchema>::json_schema,
            output: || Returns::<crate::Result<T::Output>>::NEW.schema(),
            start: |arguments, context| {
                let running = T::call(serde_json::from_str(arguments)?, context);
                Ok(Run::Pending(Box::pin(async {
                    ToolResult::from_outcome(running.await)
                })))
            },
        }
    }
}
