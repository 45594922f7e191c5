//! From a server's tool definitions to tools in the registry.

use serde_json::{Map, Value};
use toolbind_registry::text::quoted;
use toolbind_registry::{Annotations, Asks, Code, Context, Diagnostic, Result, Tool, ToolResult};

use crate::lock::Definitions;
use crate::spec::{ServerSpec, excludes};

/// The tool for one definition, unless the server's settings leave it out.
pub(crate) fn to_tool<F>(
    spec: &ServerSpec,
    wire_name: &str,
    definition: &Value,
    call: impl Fn(Value, Context) -> F + Send + Sync + 'static,
) -> Option<Tool>
where
    F: Future<Output = Result<ToolResult>> + Send + 'static,
{
    let settings = &spec.settings;
    let name = match &spec.adapter {
        Some(adapter) => adapter.local_name(wire_name),
        None => wire_name,
    };
    if !settings.offers(&spec.name, name) {
        return None;
    }
    let mut tool = Tool::new(&spec.name, name, definition["inputSchema"].clone(), call)
        .outside(fields_to_pass_on(definition))
        .with_description(definition["description"].as_str().unwrap_or_default())
        .with_pinned(settings.pins(name));
    if let Some(title) = definition["title"]
        .as_str()
        .or(definition["annotations"]["title"].as_str())
    {
        tool = tool.with_title(title);
    }
    // A result that was cut has no structured content, which an output schema would promise.
    if definition["outputSchema"].is_object() && settings.max_output_chars.is_none() {
        tool = tool.with_output_schema(definition["outputSchema"].clone());
    }
    // A host would act on hints that we passed on, so untrusted ones go no further.
    if settings.trusts_annotations {
        let hints: Annotations =
            serde_json::from_value(definition["annotations"].clone()).unwrap_or_default();
        tool = tool.with_annotations(hints);
        if hints.read_only == Some(true) && hints.destructive != Some(true) {
            tool = tool.with_asks(Asks::Never);
        }
    }
    match &spec.adapter {
        Some(adapter) => adapter.finish(tool),
        None => Some(tool),
    }
}

fn fields_to_pass_on(definition: &Value) -> Map<String, Value> {
    let mut fields = Map::new();
    for key in ["icons", "_meta"] {
        if let Some(value) = definition.get(key) {
            fields.insert(key.into(), value.clone());
        }
    }
    fields
}

/// An exclusion that matches nothing is likely misspelled, and leaves its tool on offer.
pub(crate) fn idle_excludes(spec: &ServerSpec, live: &Definitions) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for glob in &spec.settings.exclude {
        if !live.keys().any(|name| excludes(glob, &spec.name, name)) {
            let message = format!(
                "the server {} has no tool {} to exclude",
                quoted(&spec.name),
                quoted(glob)
            );
            warnings.push(Diagnostic::warning(Code::IdleExclude, message).in_file(&spec.file));
        }
    }
    warnings
}
