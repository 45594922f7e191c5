//! What a tool is: its names, schemas, settings and code.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;

use super::arguments::Arguments;
use super::skim::CompiledSchema;
use crate::context::Context;
use crate::json::Object;
use crate::link::{Annotations, Entry, Run};
use crate::names::{BROKER_NAME, McpBinding};
use crate::result::{Result, ToolOutput, ToolResult, from_outcome};
use crate::schema::{Direction, input_schema, make_object_root, portable};

/// A tool, with its names, schemas and code.
///
/// `#[toolbind::tool]` makes one at build time. This makes one at run time:
///
/// ```
/// use toolbind::{Tool, serde_json::json};
///
/// let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
/// let tool = Tool::from_fn("demo", "greet", schema, |arguments, _context| {
///     Ok(format!("Hello, {}!", arguments["name"].as_str().unwrap_or("you")))
/// })
/// .with_description("Greet someone.");
/// assert_eq!(tool.binding().callable_name, "mcp__demo__greet");
/// ```
pub struct Tool {
    pub(crate) binding: McpBinding,
    description: Cow<'static, str>,
    annotations: Annotations,
    pub(super) body: Body,
    pub(super) kind: Kind,
    asks: Option<Asks>,
    pub(crate) time_limit: Option<Duration>,
    is_pinned: bool,
    pub(super) prepared: OnceLock<Box<Prepared>>,
}

/// When a tool needs approval if no rule speaks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Asks {
    /// It runs by itself.
    Never,
    /// It runs by itself only in a direct message.
    OutsideDirectMessages,
    /// It asks, unless an `allow` rule or a skill's grant answers.
    ByDefault,
    /// It asks, as if an `ask` rule named it.
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The program's own.
    Own,
    /// An outside server's, which validates the arguments itself.
    Outside,
    /// Part of toolbind, such as the broker. It is in no catalog.
    Builtin,
}

pub(super) enum Body {
    Linked(&'static Entry),
    RunTime(Box<RunTimeBody>),
}

type Start = Box<dyn Fn(Arguments, &Context) -> Run<'static> + Send + Sync>;

pub(super) struct RunTimeBody {
    pub(super) input: Value,
    pub(super) output: Option<Value>,
    /// An outside tool's definition, as its server wrote it.
    definition: Option<Object>,
    /// Whether it passes its arguments on, and so needs their text.
    pub(super) is_relaying: bool,
    is_async: bool,
    pub(super) start: Start,
}

/// What the first call works out from the schemas.
pub(super) struct Prepared {
    /// Whether parsing into the tool's type proves all that the schema asks.
    pub(super) is_proven_by_type: bool,
    /// A schema takes kilobytes, so a tool that is proven by its type keeps
    /// none until a call needs repair.
    pub(super) schema: OnceLock<Box<CompiledSchema>>,
    pub(super) structured: Structured,
}

/// What becomes of a result's structured content.
#[derive(Clone, Copy)]
pub(super) enum Structured {
    Kept,
    /// It travels as `{"result": …}`, as the output schema says.
    Wrapped,
    /// There is no output schema, and MCP takes nothing but an object.
    KeptIfObject,
}

impl Tool {
    /// Makes a tool from a JSON Schema and an async closure. Arguments are
    /// checked against the schema.
    pub fn new<F, T>(
        server: &str,
        name: &str,
        input_schema: Value,
        run: impl Fn(Value, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
        T: ToolOutput,
    {
        let run = move |arguments: Arguments, context| run(arguments.value, context);
        let body = RunTimeBody::of_async(input_schema, run);
        Self::with_body(McpBinding::new(server, name), Body::RunTime(body))
    }

    /// Makes a tool from a JSON Schema and a sync closure.
    pub fn from_fn<T: ToolOutput>(
        server: &str,
        name: &str,
        input_schema: Value,
        run: impl Fn(Value, &Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let start: Start = Box::new(move |arguments, context| {
            Run::Done(from_outcome(run(arguments.value, context)))
        });
        let body = RunTimeBody::new(input_schema, start);
        Self::with_body(McpBinding::new(server, name), Body::RunTime(body))
    }

    pub(crate) fn linked(entry: &'static Entry) -> Self {
        let mut binding = McpBinding::new(entry.plugin.server, entry.name);
        binding.package = entry.package.map(Into::into);
        if let Some(title) = entry.title {
            binding.visible_name = title.into();
        }
        let mut tool = Self::with_body(binding, Body::Linked(entry));
        tool.description = entry.description.into();
        tool.annotations = entry.annotations;
        tool
    }

    /// A tool that rules cannot tell from this one, and that does nothing.
    pub(crate) fn stand_in(&self) -> Self {
        let schema = self.input_schema().into_owned();
        Self {
            binding: self.binding.clone(),
            kind: self.kind,
            asks: Some(self.asks()),
            ..Self::from_fn("", "", schema, |_, _| Ok(()))
        }
    }

    fn with_body(binding: McpBinding, body: Body) -> Self {
        Self {
            binding,
            description: "".into(),
            annotations: Annotations::NONE,
            body,
            kind: Kind::Own,
            asks: None,
            time_limit: None,
            is_pinned: false,
            prepared: OnceLock::new(),
        }
    }

    /// Sets what the model reads to decide when to call the tool.
    pub fn with_description(mut self, description: impl Into<String>) -> Self {
        self.description = Cow::Owned(description.into());
        self
    }

    /// Sets the name shown to people.
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.binding.visible_name = title.into();
        self
    }

    /// Sets the hints about the tool's effects.
    pub fn with_annotations(mut self, annotations: Annotations) -> Self {
        self.annotations = annotations;
        self
    }

    /// Declares the schema of the tool's structured content.
    pub fn with_output_schema(mut self, mut schema: Value) -> Self {
        if let Body::RunTime(body) = &mut self.body {
            schema.sort_all_objects();
            body.output = Some(schema);
        }
        self
    }

    /// Sets when the tool needs approval if no rule speaks of it.
    pub fn with_asks(mut self, asks: Asks) -> Self {
        self.asks = Some(asks);
        self
    }

    /// Sets a time limit for this tool, in place of the registry's.
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = Some(limit);
        self
    }

    /// Sets whether a tool budget always offers this tool.
    pub fn with_pinned(mut self, is_pinned: bool) -> Self {
        self.is_pinned = is_pinned;
        self
    }

    /// The tool's names.
    pub fn binding(&self) -> &McpBinding {
        &self.binding
    }

    /// What the model reads to decide when to call the tool.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Hints about the tool's effects.
    pub fn annotations(&self) -> Annotations {
        self.annotations
    }

    /// When the tool needs approval if no rule speaks of it. Unless that was
    /// set, a destructive tool and an outside one ask by default.
    #[inline]
    pub fn asks(&self) -> Asks {
        let is_risky = self.kind == Kind::Outside || self.annotations.destructive == Some(true);
        match self.asks {
            Some(asks) => asks,
            None if is_risky => Asks::ByDefault,
            None => Asks::Never,
        }
    }

    /// Whether a tool budget always offers this tool.
    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    /// The schema of the arguments. A linked tool derives it on each request,
    /// and keeps no copy.
    pub fn input_schema(&self) -> Cow<'_, Value> {
        match &self.body {
            Body::Linked(entry) => {
                Cow::Owned(portable(input_schema(entry.input), Direction::Input))
            }
            Body::RunTime(body) => Cow::Borrowed(&body.input),
        }
    }

    /// The schema of the structured content, if the tool has one.
    pub fn output_schema(&self) -> Option<Cow<'_, Value>> {
        match &self.body {
            Body::Linked(entry) => {
                let output = (entry.output)()?;
                Some(Cow::Owned(portable(output.schema, Direction::Output)))
            }
            Body::RunTime(body) => body.output.as_ref().map(Cow::Borrowed),
        }
    }
}

// What the bridge, the server and the models crate need.
#[doc(hidden)]
impl Tool {
    /// Like [`new`](Self::new), for a tool that passes its arguments on as text.
    pub fn relaying<F>(
        server: &str,
        name: &str,
        input_schema: Value,
        run: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ToolResult>> + Send + 'static,
    {
        let mut body = RunTimeBody::of_async(input_schema, run);
        body.is_relaying = true;
        Self::with_body(McpBinding::new(server, name), Body::RunTime(body))
    }

    /// Marks the tool as an outside server's, which has defined it so.
    pub fn outside(mut self, definition: Object) -> Self {
        if let Body::RunTime(body) = &mut self.body {
            body.definition = Some(definition);
        }
        self.kind = Kind::Outside;
        self
    }

    /// An outside tool's MCP definition.
    pub fn outside_definition(&self) -> Option<&Object> {
        match &self.body {
            Body::Linked(_) => None,
            Body::RunTime(body) => body.definition.as_ref(),
        }
    }

    /// Marks the tool as part of toolbind. It keeps its bare name, stays out
    /// of the catalog, and is run with `Registry::call_tool`.
    pub fn builtin(mut self) -> Self {
        self.binding.callable_name = self.binding.raw_name.clone();
        self.kind = Kind::Builtin;
        self
    }

    #[inline]
    pub fn is_builtin(&self) -> bool {
        self.kind == Kind::Builtin
    }

    pub fn is_broker(&self) -> bool {
        self.is_builtin() && self.binding.raw_name == BROKER_NAME
    }

    /// Whether a call may keep its thread busy: the tool is sync, or may
    /// relay to one that is.
    pub fn may_block(&self) -> bool {
        match &self.body {
            Body::Linked(entry) => !entry.is_async,
            Body::RunTime(body) => !body.is_async || self.is_builtin(),
        }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool")
            .field(&self.binding.capability_id)
            .finish()
    }
}

impl RunTimeBody {
    fn new(mut input: Value, start: Start) -> Box<Self> {
        make_object_root(&mut input);
        input.sort_all_objects();
        Box::new(Self {
            input,
            output: None,
            definition: None,
            is_relaying: false,
            is_async: false,
            start,
        })
    }

    fn of_async<F, T>(
        input: Value,
        run: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
    ) -> Box<Self>
    where
        F: Future<Output = Result<T>> + Send + 'static,
        T: ToolOutput,
    {
        let start: Start = Box::new(move |arguments, context| {
            let running = run(arguments, context.clone());
            Run::Pending(Box::pin(async { from_outcome(running.await) }))
        });
        let mut body = Self::new(input, start);
        body.is_async = true;
        body
    }
}
