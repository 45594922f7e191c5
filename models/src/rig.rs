//! Hands a registry to a rig agent.

use std::sync::Arc;

use rig_core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use toolbind_registry::{Content, Context, Registry, Tool};

use crate::toolbox::MAX_OUTPUT_CHARS;
use crate::{Export, Format};

/// The registry's tools, for `AgentBuilder::dynamic_tools`. Calls run under toolbind's policy, in `context`.
///
/// rig passes a schema on to any provider, so each is exported by the tightest common rules.
/// A tool whose schema cannot be exported is an error.
pub fn tools(
    registry: &Registry,
    context: &Context,
) -> Result<Vec<DynamicTool>, toolbind_registry::Diagnostic> {
    let adapt =
        |tool: &Arc<Tool>| {
            let export = Arc::new(Export::new([&**tool], Format::Gemini, false));
            let Some(definition) = export.definitions.first() else {
                return Err(export.diagnostics[0].clone());
            };
            let schema = definition["parametersJsonSchema"].clone();
            let name = ToolName::new(tool.binding().callable_name.clone())
                .expect("a callable name is not empty");
            let shared = (registry.clone(), tool.clone(), context.clone(), export.clone());
            Ok(DynamicTool::new(name, tool.description(), schema, move |arguments| {
                let (registry, tool, context, export) = shared.clone();
                Box::pin(async move {
                    let result = registry
                        .call_tool(&tool, &export.restore(&tool, &arguments.to_string()), context)
                        .await;
                    match result.capped(MAX_OUTPUT_CHARS) {
                        result if result.is_error => Err(ToolExecutionError::other(result.text())
                            .with_model_feedback(result.text())),
                        result if result.content.is_empty() => Ok(ToolOutput::text("")),
                        result => ToolOutput::content(result.content.iter().map(block).collect()),
                    }
                })
            }))
        };
    registry.catalog().tools().into_iter().map(adapt).collect()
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
