//! The two steps of an agent loop: offer tools, then answer the calls.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::{Context, Registry, Tool, ToolResult};

use crate::{Budget, Export, Format, ToolCall};

pub(crate) const MAX_OUTPUT_CHARS: usize = 100_000;

/// A registry as one provider sees it.
#[derive(Clone)]
pub struct Toolbox {
    budget: Budget,
    format: Format,
    strict: bool,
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
            strict: false,
            max_output_chars: MAX_OUTPUT_CHARS,
            builtins: Vec::new(),
        }
    }

    /// Uses the provider's strict mode for each tool that fits it.
    pub fn strict(self) -> Self {
        Self {
            strict: true,
            ..self
        }
    }

    /// Sets how many characters of one result reach the model. The default is 100,000.
    pub fn max_output_chars(self, max_output_chars: usize) -> Self {
        Self {
            max_output_chars,
            ..self
        }
    }

    /// Always offers these tools of the host, such as those of `SkillStore::tools`.
    ///
    /// Written rules do not cover them. Put a tool that rules should govern in the registry, and pin it.
    pub fn with_tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.builtins
            .extend(tools.into_iter().map(|tool| Arc::new(tool.builtin())));
        self
    }

    /// Chooses and exports the tools for a turn that starts with `query`.
    pub fn offer(&self, query: &str) -> Offer<'_> {
        let tools: Vec<_> = self
            .builtins
            .iter()
            .cloned()
            .chain(self.budget.select(query))
            .collect();
        let mut export = Export::new(tools.iter().map(|tool| &**tool), self.format, self.strict);
        export.diagnostics.extend(self.budget.idle_pins());
        Offer {
            toolbox: self,
            tools,
            export,
        }
    }
}

/// The tools of one turn.
pub struct Offer<'a> {
    toolbox: &'a Toolbox,
    tools: Vec<Arc<Tool>>,
    /// The definitions, and what the export has to say about them.
    pub export: Export,
}

impl Offer<'_> {
    /// The value of the request's `tools`; for Bedrock, of `toolConfig.tools`.
    pub fn tools(&self) -> Value {
        match self.toolbox.format {
            Format::Gemini if !self.export.definitions.is_empty() => {
                json!([{"functionDeclarations": self.export.definitions}])
            }
            _ => json!(self.export.definitions),
        }
    }

    /// Runs one call, and caps its output. The name may be any reference that resolves.
    pub async fn call(&self, call: &ToolCall, context: &Context) -> ToolResult {
        let Toolbox { budget, format, .. } = self.toolbox;
        let offered = self
            .tools
            .iter()
            .find(|tool| tool.binding().callable_name == call.name);
        let tool = match offered {
            Some(tool) => Ok(tool.clone()),
            None if call.name == "use_capability" => Ok(Arc::new(budget.broker())),
            None => budget.registry.find(&call.name).await,
        };
        let result = match tool {
            Ok(tool) => {
                let arguments = match offered {
                    Some(_) => self.export.restore(&tool, &call.arguments),
                    // The model may remember the tool, and its renamed keys, from an earlier turn.
                    None => Export::new([&*tool], *format, false).restore(&tool, &call.arguments),
                };
                budget
                    .registry
                    .call_tool(&tool, &arguments, context.clone())
                    .await
            }
            Err(error) => ToolResult::error(error.to_string()),
        };
        result.capped(self.toolbox.max_output_chars)
    }

    /// Runs a response's calls in order, and gives the messages that answer them.
    /// No messages means that the model has finished.
    pub async fn answer(&self, response: &Value, context: &Context) -> Vec<Value> {
        let mut results = Vec::new();
        for call in self.toolbox.format.calls(response) {
            let result = self.call(&call, context).await;
            results.push((call, result));
        }
        self.toolbox.format.results(&results)
    }
}
