//! The two steps of an agent loop: offer tools, then answer the calls.

use std::sync::Arc;

use serde_json::Value;
use toolbind_registry::text::quoted;
use toolbind_registry::{
    BROKER_NAME, Context, FailureKind, Registry, ResolveError, Tool, ToolError, ToolResult,
};

use super::budget::Budget;
use crate::export::{Export, Strictness};
use crate::providers::{Format, ToolCall};

pub(crate) const MAX_OUTPUT_CHARS: usize = 100_000;

/// A registry as one provider sees it.
///
/// ```
/// use toolbind::models::{Format, Toolbox};
/// use toolbind::{Context, Registry, link, serde_json::json};
///
/// # #[tokio::main] async fn main() -> Result<(), toolbind::RegistryError> {
/// let toolbox = Toolbox::new(&Registry::new(link![wordcount])?, Format::Anthropic);
/// let offer = toolbox.offer("How long is this text?");
/// assert_eq!(offer.tools()[0]["name"], "mcp__wordcount__word_count");
///
/// // Send `offer.tools()` with the request. The model responds:
/// let call = json!({"type": "tool_use", "id": "1", "name": "word_count", "input": {"text": "a"}});
/// let messages = offer.answer(&json!({"content": [call]}), &Context::default()).await;
/// assert!(messages[0].to_string().contains("words: 1"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Toolbox {
    budget: Budget,
    format: Format,
    strictness: Strictness,
    max_output_chars: usize,
    builtins: Vec<Arc<Tool>>,
}

impl Toolbox {
    /// Offers a registry's tools within the default [`Budget`].
    pub fn new(registry: &Registry, format: Format) -> Self {
        Self::within(Budget::new(registry), format)
    }

    /// Offers the tools that `budget` chooses.
    pub fn within(budget: Budget, format: Format) -> Self {
        Self {
            budget,
            format,
            strictness: Strictness::Plain,
            max_output_chars: MAX_OUTPUT_CHARS,
            builtins: Vec::new(),
        }
    }

    /// Uses the provider's strict mode for each tool that fits it.
    pub fn strict(mut self) -> Self {
        self.strictness = Strictness::Strict;
        self
    }

    /// Sets how many characters of one result reach the model. The default is 100,000.
    pub fn max_output_chars(mut self, max_output_chars: usize) -> Self {
        self.max_output_chars = max_output_chars;
        self
    }

    /// Always offers these tools of the host, such as those of `SkillStore::tools`.
    /// Rules cover them as they do any other.
    pub fn with_tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.builtins
            .extend(tools.into_iter().map(|tool| Arc::new(tool.builtin())));
        self
    }

    /// Chooses and exports the tools for a turn that starts with `query`.
    pub fn offer(&self, query: &str) -> Offer<'_> {
        let mut tools = self.builtins.clone();
        let catalog = self.budget.registry().catalog();
        tools.retain(|tool| !catalog.is_denied(tool));
        tools.extend(self.budget.select(query));
        let mut export = Export::new(tools.iter().map(Arc::as_ref), self.format, self.strictness);
        export.diagnostics.extend(self.budget.idle_pins());
        Offer {
            toolbox: self,
            tools,
            export,
        }
    }
}

/// The tools of one turn. See [`Toolbox`].
#[derive(Debug)]
pub struct Offer<'a> {
    toolbox: &'a Toolbox,
    tools: Vec<Arc<Tool>>,
    /// The definitions, and what the export has to say about them.
    pub export: Export,
}

impl Offer<'_> {
    /// The value of the request's `tools`; for Bedrock, of `toolConfig.tools`.
    pub fn tools(&self) -> Value {
        self.toolbox
            .format
            .provider()
            .tools_field(&self.export.definitions)
    }

    /// Runs one call, and caps its output. The name may be any reference that resolves.
    pub async fn call(&self, call: &ToolCall, context: &Context) -> ToolResult {
        if let Some(reason) = &call.cut_off {
            let message = format!(
                "this call was not run: the response ended with {}, so its arguments may be \
                 incomplete. If it is still needed, make it again",
                quoted(reason)
            );
            return ToolError::new(FailureKind::Invalid, message).into();
        }
        let result = match self.run(call, context).await {
            Ok(result) => result,
            Err(error) => error.to_tool_error().into(),
        };
        result.capped(self.toolbox.max_output_chars)
    }

    async fn run(&self, call: &ToolCall, context: &Context) -> Result<ToolResult, ResolveError> {
        let Toolbox { budget, format, .. } = self.toolbox;
        let registry = budget.registry();
        // A builtin tool keeps its name even while it is denied.
        let mut known = self.tools.iter().chain(&self.toolbox.builtins);
        if let Some(tool) = known.find(|tool| tool.binding().callable_name == call.name) {
            let arguments = self.export.restore(tool, &call.arguments);
            return Ok(registry.call_tool(tool, &arguments, context.clone()).await);
        }
        // The model may remember the tool, and its renamed keys, from an earlier turn.
        let tool = if call.name == BROKER_NAME {
            Arc::new(budget.broker())
        } else {
            registry.find(&call.name).await?
        };
        let arguments =
            Export::new([&*tool], *format, self.toolbox.strictness).restore(&tool, &call.arguments);
        Ok(registry.call_tool(&tool, &arguments, context.clone()).await)
    }

    /// Runs a response's calls in order, and gives the messages that answer
    /// them. No messages means that the model has finished.
    pub async fn answer(&self, response: &Value, context: &Context) -> Vec<Value> {
        let mut results = Vec::new();
        for call in self.toolbox.format.calls(response) {
            let result = self.call(&call, context).await;
            results.push((call, result));
        }
        self.toolbox.format.results(&results)
    }
}
