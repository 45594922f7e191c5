//! The traits that describe a linked tool. `#[tool]` is shorthand for them.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::state::Need;
use crate::{Context, Result, ToolInput, ToolOutput};

/// A tool's identity.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no server and tool name",
    note = "implement `McpMetadata` for it, or write the tool as a `#[toolbind::tool]` function"
)]
pub trait McpMetadata {
    /// The server, which must be the one in this crate's `plugin!`.
    const SERVER_NAME: &'static str;
    /// The tool's name within its server.
    const RAW_TOOL_NAME: &'static str;
}

/// An optional name for people. `entry!` picks it up where a type has it.
pub trait McpVisibleMetadata {
    /// The name shown in lists and approval prompts.
    const VISIBLE_TOOL_NAME: &'static str;
}

/// An optional package for the tool's alias, in place of its crate's.
pub trait McpPackageMetadata {
    /// The `<package>` of `mcp__plugin_<package>_<server>__<tool>`.
    const PACKAGE_NAME: &'static str;
}

/// What a tool takes and does.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be called as a tool",
    note = "implement `McpTool` for it, or write the tool as a `#[toolbind::tool]` function"
)]
pub trait McpTool: McpMetadata + 'static {
    /// What the model reads to decide when to call the tool.
    const DESCRIPTION: &'static str;
    /// Hints about the tool's effects.
    const ANNOTATIONS: Annotations = Annotations::NONE;
    /// The shared state that [`call`](Self::call) reads, such as `&[State::<Db>::NEED]`.
    const NEEDS: &'static [Need] = &[];
    /// The arguments: a `#[toolbind::data]` struct.
    type Input: ToolInput;
    /// The result.
    type Output: ToolOutput;

    /// Runs the tool.
    fn call(
        input: Self::Input,
        context: &Context,
    ) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// MCP's hints about what a tool does. `None` means not stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotations {
    /// It changes nothing.
    #[serde(rename = "readOnlyHint", skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// It may delete or overwrite. Such a tool asks before it runs.
    #[serde(rename = "destructiveHint", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// Repeating a call has no further effect.
    #[serde(rename = "idempotentHint", skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// It reaches outside systems, such as the web.
    #[serde(rename = "openWorldHint", skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

impl Annotations {
    /// No hints.
    pub const NONE: Self = Self {
        read_only: None,
        destructive: None,
        idempotent: None,
        open_world: None,
    };
}

/// Reads a type's optional traits: an inherent const shadows the one in [`Undeclared`].
pub struct Declared<T>(PhantomData<T>);

#[doc(hidden)]
impl<T: McpVisibleMetadata> Declared<T> {
    pub const TITLE: Option<&'static str> = Some(T::VISIBLE_TOOL_NAME);
}

#[doc(hidden)]
impl<T: McpPackageMetadata> Declared<T> {
    pub const PACKAGE: Option<&'static str> = Some(T::PACKAGE_NAME);
}

#[doc(hidden)]
pub trait Undeclared {
    const TITLE: Option<&'static str> = None;
    const PACKAGE: Option<&'static str> = None;
}

impl<T> Undeclared for Declared<T> {}
