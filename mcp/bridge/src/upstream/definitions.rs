//! From a server's tool definitions to tools in the registry.

use serde_json::Value;
use toolbind_registry::text::quoted;
use toolbind_registry::{
    Annotations, Arguments, Asks, Code, Context, Diagnostic, Result, Tool, ToolResult,
};

use crate::lock::{Definition, Definitions};
use crate::spec::{ServerSpec, excludes};

/// The tool for one definition, unless the server's settings leave it out.
pub(super) fn to_tool<F>(
    spec: &ServerSpec,
    wire_name: &str,
    definition: &Definition,
    call: impl Fn(Arguments, Context) -> F + Send + Sync + 'static,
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
    let mut definition = definition.to_object();
    // A result that was cut has no structured content, which an output schema would promise.
    if settings.max_output_chars.is_some() {
        definition.remove("outputSchema");
    }
    // Nothing here runs as a task.
    if definition
        .object("execution")
        .text("taskSupport")
        .as_deref()
        == Some("optional")
    {
        definition.remove("execution");
    }
    let schema = definition.read("inputSchema").unwrap_or_default();
    let mut tool = Tool::relaying(&spec.name, name, schema, call)
        .with_description(definition.text("description").unwrap_or_default())
        .with_pinned(settings.pins(name));
    let title = definition.text("title");
    if let Some(title) = title.or_else(|| definition.object("annotations").text("title")) {
        tool = tool.with_title(title);
    }
    if let Some(schema) = definition.read("outputSchema").filter(Value::is_object) {
        tool = tool.with_output_schema(schema);
    }
    // Our clients get the hints in any case. Our own policy believes them only if told to.
    if settings.trusts_annotations {
        let hints: Annotations = definition.read("annotations").unwrap_or_default();
        tool = tool.with_annotations(hints);
        if hints.read_only == Some(true) && hints.destructive != Some(true) {
            tool = tool.with_asks(Asks::Never);
        }
    }
    let tool = tool.outside(definition);
    match &spec.adapter {
        Some(adapter) => adapter.finish(tool),
        None => Some(tool),
    }
}

/// Why a tool is not offered, if every call of it would fail.
pub(super) fn needs_tasks(
    spec: &ServerSpec,
    name: &str,
    definition: &Definition,
) -> Option<Diagnostic> {
    if !definition.json().contains("taskSupport")
        || definition
            .to_object()
            .object("execution")
            .text("taskSupport")?
            != "required"
    {
        return None;
    }
    let message = format!(
        "the tool {} is not offered: it runs only as one of MCP's tasks, which toolbind does not \
         support",
        quoted(&format!("{}/{name}", spec.name))
    );
    Some(Diagnostic::warning(Code::NeedsTasks, message).in_file(&spec.file))
}

/// An exclusion that matches nothing is likely misspelled, and leaves its tool on offer.
pub(super) fn idle_excludes(spec: &ServerSpec, live: &Definitions) -> Vec<Diagnostic> {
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
