//! A tool of any origin: linked, made at run time, or on an outside server.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::arguments::{Arguments, rounded_integer};
use crate::plugin::{Entry, Run};
use crate::schema::derive::{input_schema, published};
use crate::schema::{Checker, make_object_root};
use crate::text::{quoted, shortened};
use crate::{Annotations, Asks, Context, McpBinding, Result, ToolOutput, ToolResult};

/// A tool, with its names, schemas and code.
///
/// ```
/// # use toolbind_registry::Tool;
/// let schema = serde_json::json!({"type": "object", "properties": {"name": {"type": "string"}}});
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
    body: Body,
    pub(crate) origin: Origin,
    pub(crate) asks: Option<Asks>,
    pub(crate) time_limit: Option<Duration>,
    pinned: bool,
    ready: OnceLock<Box<Ready>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Own,
    Outside,
    /// Part of toolbind itself, and in no catalog.
    Builtin,
}

enum Body {
    Linked(&'static Entry),
    Given(Box<Given>),
}

type Start = Box<dyn Fn(Value, &Context) -> Run<'static> + Send + Sync>;

struct Given {
    input: Value,
    output: Option<Value>,
    /// The rest of an outside tool's definition, such as `icons` and `_meta`.
    extra: Map<String, Value>,
    is_async: bool,
    start: Start,
}

/// What the first call works out from the schemas.
struct Ready {
    /// Whether parsing into the tool's type proves all that the schema asks.
    is_type_enough: bool,
    /// A schema takes kilobytes, so a tool whose type is enough has none until a call needs repair.
    arguments: OnceLock<Box<Arguments>>,
    /// `None` without an output schema; else whether the value travels as `{"result": …}`.
    wraps_output: Option<bool>,
}

impl Tool {
    /// Makes a tool from a JSON Schema and an async closure. Arguments are checked against the schema.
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
        Self::given(
            server,
            name,
            input_schema,
            true,
            move |arguments, context| {
                let running = run(arguments, context.clone());
                Run::Pending(Box::pin(async { ToolResult::from_outcome(running.await) }))
            },
        )
    }

    /// Makes a tool from a JSON Schema and a sync closure.
    pub fn from_fn<T: ToolOutput>(
        server: &str,
        name: &str,
        input_schema: Value,
        run: impl Fn(Value, &Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        Self::given(
            server,
            name,
            input_schema,
            false,
            move |arguments, context| Run::Done(ToolResult::from_outcome(run(arguments, context))),
        )
    }

    fn given(
        server: &str,
        name: &str,
        mut input: Value,
        is_async: bool,
        start: impl Fn(Value, &Context) -> Run<'static> + Send + Sync + 'static,
    ) -> Self {
        make_object_root(&mut input);
        input.sort_all_objects();
        let given = Given {
            input,
            output: None,
            extra: Map::new(),
            is_async,
            start: Box::new(start),
        };
        Self::with_body(McpBinding::new(server, name), Body::Given(given.into()))
    }

    fn with_body(binding: McpBinding, body: Body) -> Self {
        Self {
            binding,
            description: "".into(),
            annotations: Annotations::NONE,
            body,
            origin: Origin::Own,
            asks: None,
            time_limit: None,
            pinned: false,
            ready: OnceLock::new(),
        }
    }

    pub(crate) fn linked(entry: &'static Entry) -> Self {
        let mut binding = McpBinding::new(entry.plugin.server, entry.name);
        binding.package = entry.package.map(Into::into);
        if let Some(title) = entry.title {
            binding.visible_name = title.into();
        }
        let tool = Self::with_body(binding, Body::Linked(entry));
        Self {
            description: entry.description.into(),
            annotations: entry.annotations,
            ..tool
        }
    }

    /// Sets what the model reads to decide when to call the tool.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self {
            description: description.into().into(),
            ..self
        }
    }

    /// Sets the name shown to people.
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.binding.visible_name = title.into();
        self
    }

    /// Sets the hints about the tool's effects.
    pub fn with_annotations(self, annotations: Annotations) -> Self {
        Self {
            annotations,
            ..self
        }
    }

    /// Declares the schema of the tool's structured content.
    pub fn with_output_schema(mut self, mut schema: Value) -> Self {
        if let Body::Given(given) = &mut self.body {
            schema.sort_all_objects();
            given.output = Some(schema);
        }
        self
    }

    /// Sets when the tool needs approval if no rule speaks of it.
    pub fn with_asks(self, asks: Asks) -> Self {
        Self {
            asks: Some(asks),
            ..self
        }
    }

    /// Sets a time limit for this tool, in place of the registry's.
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self {
            time_limit: Some(limit),
            ..self
        }
    }

    /// Sets whether a tool budget always offers this tool.
    pub fn with_pinned(self, pinned: bool) -> Self {
        Self { pinned, ..self }
    }

    /// Marks the tool as an outside server's: it asks by default, and that server validates its
    /// arguments. `extra` holds further fields of its MCP definition.
    pub fn outside(mut self, extra: Map<String, Value>) -> Self {
        if let Body::Given(given) = &mut self.body {
            given.extra = extra;
        }
        Self {
            origin: Origin::Outside,
            ..self
        }
    }

    /// Marks the tool as part of the host, such as the broker. It keeps its bare name,
    /// stays out of the catalog, and is run with [`Registry::call_tool`](crate::Registry::call_tool).
    pub fn builtin(mut self) -> Self {
        self.binding.callable_name = self.binding.raw_name.clone();
        Self {
            origin: Origin::Builtin,
            ..self
        }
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

    /// Whether a tool budget always offers this tool.
    pub fn is_pinned(&self) -> bool {
        self.pinned
    }

    /// Whether a call may keep its thread busy: the tool is sync, or may relay to one that is.
    pub fn may_block(&self) -> bool {
        match &self.body {
            Body::Linked(entry) => !entry.is_async,
            Body::Given(given) => !given.is_async || self.origin == Origin::Builtin,
        }
    }

    /// The schema of the arguments. A linked tool derives it on each request, and keeps no copy.
    pub fn input_schema(&self) -> Cow<'_, Value> {
        match &self.body {
            Body::Linked(entry) => Cow::Owned(published(input_schema(entry.input), true)),
            Body::Given(given) => Cow::Borrowed(&given.input),
        }
    }

    /// The schema of the structured content, if the tool has one.
    pub fn output_schema(&self) -> Option<Cow<'_, Value>> {
        match &self.body {
            Body::Linked(entry) => {
                (entry.output)().map(|output| Cow::Owned(published(output.schema, false)))
            }
            Body::Given(given) => given.output.as_ref().map(Cow::Borrowed),
        }
    }

    /// Further fields of an outside tool's MCP definition.
    pub fn extra(&self) -> Option<&Map<String, Value>> {
        match &self.body {
            Body::Linked(_) => None,
            Body::Given(given) => Some(&given.extra),
        }
    }

    fn ready(&self) -> &Ready {
        self.ready.get_or_init(|| {
            let wraps_output = match &self.body {
                Body::Linked(entry) => (entry.output)().map(|output| output.wrapped),
                Body::Given(given) => {
                    (given.output.is_some() || self.origin == Origin::Outside).then_some(false)
                }
            };
            let arguments = self.compile_arguments();
            let is_type_enough = matches!(self.body, Body::Linked(_)) && !arguments.has_doubts();
            let arguments = if is_type_enough {
                OnceLock::new()
            } else {
                arguments.into()
            };
            Box::new(Ready {
                is_type_enough,
                arguments,
                wraps_output,
            })
        })
    }

    fn compile_arguments(&self) -> Box<Arguments> {
        Box::new(Arguments::new(match &self.body {
            Body::Linked(entry) => input_schema(entry.input),
            Body::Given(given) => given.input.clone(),
        }))
    }

    fn arguments(&self) -> &Arguments {
        self.ready()
            .arguments
            .get_or_init(|| self.compile_arguments())
    }

    pub(crate) fn checker(&self) -> &Checker {
        &self.arguments().checker
    }

    /// Starts the tool if the text is right as it stands.
    #[inline]
    pub(crate) fn start_unrepaired<'a>(&self, text: &str, context: &'a Context) -> Option<Run<'a>> {
        let Body::Linked(entry) = &self.body else {
            return None;
        };
        // serde would take an array for the arguments, by position.
        let is_right = text.starts_with('{')
            && (self.ready().is_type_enough || self.arguments().type_suffices(text));
        is_right.then(|| (entry.start)(text, context).ok())?
    }

    pub(crate) fn read_arguments(&self, text: &str) -> Result<Value> {
        let read = self.arguments().read(text, self.origin != Origin::Outside);
        let exact = |value| match rounded_integer(text, &value)
            .filter(|_| matches!(self.body, Body::Given(_)))
        {
            Some(digits) => Err(format!(
                "- the number {} is too large to pass on exactly",
                shortened(digits, 60)
            )),
            None => Ok(value),
        };
        read.and_then(exact)
            .map_err(|problems| self.bad_arguments(&problems).into())
    }

    pub(crate) fn start<'a>(&self, arguments: Value, context: &'a Context) -> Run<'a> {
        let entry = match &self.body {
            Body::Given(given) => return (given.start)(arguments, context),
            Body::Linked(entry) => entry,
        };
        (entry.start)(&arguments.to_string(), context).unwrap_or_else(|error| {
            // serde names no field, so each is tried alone. Without its closing brace, none can run.
            let alone = arguments
                .as_object()
                .into_iter()
                .flatten()
                .find_map(|(name, value)| {
                    let error =
                        (entry.start)(&format!("{{{}:{value} ", json!(name)), context).err()?;
                    error.is_data().then_some((name.as_str(), error))
                });
            let (name, error) = alone.unwrap_or(("arguments", error));
            let error = error.to_string();
            let cause = error
                .rsplit_once(" at line ")
                .map_or(&*error, |(cause, _)| cause);
            Run::Done(ToolResult::error(
                self.bad_arguments(&format!("- {}: {cause}", quoted(name))),
            ))
        })
    }

    fn bad_arguments(&self, problems: &str) -> String {
        format!(
            "invalid arguments for `{}`:\n{problems}",
            self.binding.callable_name
        )
    }

    /// Makes the structured content agree with the output schema.
    #[inline]
    pub(crate) fn shape(&self, mut result: ToolResult) -> ToolResult {
        if let Some(json) = result.structured_content.take() {
            result.structured_content = match self.ready().wraps_output {
                Some(true) => RawValue::from_string(format!("{{\"result\":{}}}", json.get())).ok(),
                Some(false) => Some(json),
                None => json.get().starts_with('{').then_some(json),
            };
        }
        result
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tool")
            .field(&self.binding.capability_id)
            .finish()
    }
}
