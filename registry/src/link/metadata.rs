//! The traits that describe a linked tool. `#[tool]` is shorthand for them.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::signature::ToolInput;
use crate::context::{Context, Need};
use crate::result::{Result, ToolOutput};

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

/// What a tool takes and does. `#[toolbind::tool]` is shorthand for this trait
/// and [`McpMetadata`].
///
/// ```
/// use toolbind::{Context, McpMetadata, McpTool, inventory};
///
/// toolbind::plugin!(server = "text");
///
/// struct Shout;
///
/// #[toolbind::data]
/// struct Input {
///     text: String,
/// }
///
/// impl McpMetadata for Shout {
///     const SERVER_NAME: &str = "text";
///     const RAW_TOOL_NAME: &str = "shout";
/// }
///
/// impl McpTool for Shout {
///     const DESCRIPTION: &str = "Put a text in capitals.";
///     type Input = Input;
///     type Output = String;
///
///     async fn call(input: Input, _: &Context) -> toolbind::Result<String> {
///         Ok(input.text.to_uppercase())
///     }
/// }
///
/// inventory::submit! { toolbind::entry!(Shout, shout) }
/// # fn main() {
/// #     let registry = toolbind::Registry::new(toolbind::link![crate]).unwrap();
/// #     assert!(registry.resolve("shout").is_ok());
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be called as a tool",
    note = "implement `McpTool` for it, or write the tool as a `#[toolbind::tool]` function"
)]
pub trait McpTool: McpMetadata + 'static {
    /// What the model reads to decide when to call the tool.
    const DESCRIPTION: &'static str;
    /// Hints about the tool's effects.
    const ANNOTATIONS: Annotations = Annotations::NONE;
    /// The shared state that [`call`](Self::call) reads, such as
    /// `&[State::<Db>::NEED]`.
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

/// Reads the optional traits of a tool's type.
///
/// `Declared<T>` has an inherent const only if `T` has the trait. Otherwise the
/// compiler falls back to the const of [`Undeclared`].
#[derive(Debug)]
pub struct Declared<T>(PhantomData<T>);

impl<T: McpVisibleMetadata> Declared<T> {
    /// The name shown to people.
    pub const TITLE: Option<&'static str> = Some(T::VISIBLE_TOOL_NAME);
}

impl<T: McpPackageMetadata> Declared<T> {
    /// The package of the tool's alias.
    pub const PACKAGE: Option<&'static str> = Some(T::PACKAGE_NAME);
}

/// The consts of [`Declared`] for a type without the optional traits.
pub trait Undeclared {
    /// No name for people.
    const TITLE: Option<&'static str> = None;
    /// No package of its own.
    const PACKAGE: Option<&'static str> = None;
}

impl<T> Undeclared for Declared<T> {}
