//! Hands a registry to a rig agent.

use std::sync::Arc;

use rig_core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use toolbind_registry::{Content, Context, Diagnostic, Registry, Tool};

use crate::conversation::MAX_OUTPUT_CHARS;
use crate::export::{Export, Strictness};
use crate::providers::{Format, NO_OUTPUT};

/// The registry's tools, for `AgentBuilder::dynamic_tools`. Calls run under
/// toolbind's policy, in `context`.
///
/// rig passes a schema on to any provider, so each is exported by the tightest
/// common rules. A tool whose schema is beyond repair is left out, and is
/// among the diagnostics.
pub fn tools(registry: &Registry, context: &Context) -> (Vec<DynamicTool>, Vec<Diagnostic>) {
    let mut tools = Vec::new();
    let mut diagnostics = Vec::new();
    for tool in registry.catalog().tools() {
        let mut export = Export::new([tool.as_ref()], Format::Gemini, Strictness::Plain);
        diagnostics.append(&mut export.diagnostics);
        let Some(mut definition) = export.definitions.pop() else {
            continue;
        };
        let schema = definition["parametersJsonSchema"].take();
        let name = ToolName::new(tool.binding().callable_name.clone())
            .expect("a callable name is not empty");
        let handed = Arc::new(HandedTool {
            registry: registry.clone(),
            tool: tool.clone(),
            context: context.clone(),
            export,
        });
        tools.push(DynamicTool::new(
            name,
            tool.description(),
            schema,
            move |arguments| Box::pin(handed.clone().call(arguments.to_string())),
        ));
    }
    (tools, diagnostics)
}

/// All that one of rig's calls needs.
struct HandedTool {
    registry: Registry,
    tool: Arc<Tool>,
    context: Context,
    export: Export,
}

impl HandedTool {
    async fn call(self: Arc<Self>, arguments: String) -> Result<ToolOutput, ToolExecutionError> {
        let arguments = self.export.restore(&self.tool, &arguments);
        let result = self
            .registry
            .call_tool(&self.tool, &arguments, self.context.clone())
            .await;
        let result = result.capped(MAX_OUTPUT_CHARS);
        let text = result.text();
        if result.is_error {
            Err(ToolExecutionError::other(text.clone()).with_model_feedback(text))
        } else if text.trim().is_empty() {
            Ok(ToolOutput::text(NO_OUTPUT))
        } else {
            ToolOutput::content(result.content.iter().map(block).collect())
        }
    }
}

fn block(content: &Content) -> ToolResultContent {
    if let Some((mime_type, data)) = content.as_image()
        && let Some(kind) = ImageMediaType::from_mime_type(mime_type)
    {
        return ToolResultContent::image_base64(data, Some(kind), None);
    }
    ToolResultContent::text(content.to_text())
}
