//! Hands a registry to a rig agent.

use std::sync::Arc;

use rig_core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use toolbind_registry::{Content, Context, Diagnostic, Registry, ToolResult};

use crate::format::NO_OUTPUT;
use crate::toolbox::MAX_OUTPUT_CHARS;
use crate::{Export, Format};

/// The registry's tools, for `AgentBuilder::dynamic_tools`. Calls run under toolbind's policy, in `context`.
///
/// rig passes a schema on to any provider, so each is exported by the tightest common rules.
/// A tool whose schema is beyond repair is left out, and is among the diagnostics.
pub fn tools(registry: &Registry, context: &Context) -> (Vec<DynamicTool>, Vec<Diagnostic>) {
    let (mut tools, mut diagnostics) = (Vec::new(), Vec::new());
    for tool in registry.catalog().tools() {
        let mut export = Export::new([&**tool], Format::Gemini, false);
        diagnostics.append(&mut export.diagnostics);
        let Some(mut definition) = export.definitions.pop() else {
            continue;
        };
        let schema = definition["parametersJsonSchema"].take();
        let name = ToolName::new(tool.binding().callable_name.clone())
            .expect("a callable name is not empty");
        let shared = Arc::new((registry.clone(), tool.clone(), context.clone(), export));
        tools.push(DynamicTool::new(
            name,
            tool.description(),
            schema,
            move |arguments| {
                let (shared, arguments) = (shared.clone(), arguments.to_string());
                Box::pin(async move {
                    let (registry, tool, context, export) = &*shared;
                    let arguments = export.restore(tool, &arguments);
                    output(registry.call_tool(tool, &arguments, context.clone()).await)
                })
            },
        ));
    }
    (tools, diagnostics)
}

fn output(result: ToolResult) -> Result<ToolOutput, ToolExecutionError> {
    match result.capped(MAX_OUTPUT_CHARS) {
        result if result.is_error => {
            Err(ToolExecutionError::other(result.text()).with_model_feedback(result.text()))
        }
        result if result.text().trim().is_empty() => Ok(ToolOutput::text(NO_OUTPUT)),
        result => ToolOutput::content(result.content.iter().map(block).collect()),
    }
}

fn block(content: &Content) -> ToolResultContent {
    match content
        .as_image()
        .and_then(|(kind, data)| Some((ImageMediaType::from_mime_type(kind)?, data)))
    {
        Some((kind, data)) => ToolResultContent::image_base64(data, Some(kind), None),
        None => ToolResultContent::text(content.to_text()),
    }
}
