//! From a server's tool definitions to tools in the registry.

use std::sync::Arc;

use serde_json::Value;
use toolbind_registry::text::{glob_matches, quoted};
use toolbind_registry::{Annotations, Asks, Diagnostic, Tool};

use crate::config::Settings;
use crate::lockfile::Definitions;
use crate::upstream::Upstream;

impl Upstream {
    /// An exclusion that matches nothing is likely misspelled, and leaves its tool on offer.
    pub(crate) fn idle_excludes(&self, live: &Definitions) -> Vec<Diagnostic> {
        let mut idle = self
            .config
            .settings()
            .map(|it| it.exclude)
            .unwrap_or_default();
        idle.retain(|pattern| !live.keys().any(|name| glob_matches(pattern, name)));
        let warn = |pattern: &String| {
            let (server, pattern) = (quoted(&self.config.name), quoted(pattern));
            let message = format!("the server {server} has no tool {pattern} to exclude");
            Diagnostic::warning("idle-exclude", message).in_file(&self.config.file)
        };
        idle.iter().map(warn).collect()
    }

    /// The tool for one definition, unless the config leaves it out.
    pub(crate) fn tool(
        self: &Arc<Self>,
        wire_name: &str,
        definition: &Value,
        settings: &Settings,
    ) -> Option<Tool> {
        let name = self
            .adapter
            .as_ref()
            .map_or(wire_name, |adapter| adapter.local_name(wire_name));
        if !settings.offers(name) {
            return None;
        }
        let (upstream, wire_name) = (self.clone(), Arc::<str>::from(wire_name));
        let call =
            move |arguments, context| upstream.clone().call(wire_name.clone(), arguments, context);
        let kept = ["icons", "_meta"]
            .into_iter()
            .filter_map(|key| Some((key.into(), definition.get(key)?.clone())));
        let mut tool = Tool::new(
            &self.config.name,
            name,
            definition["inputSchema"].clone(),
            call,
        )
        .outside(kept.collect())
        .with_description(definition["description"].as_str().unwrap_or_default())
        .with_pinned(settings.pins(name));
        if let Some(title) = definition["title"]
            .as_str()
            .or(definition["annotations"]["title"].as_str())
        {
            tool = tool.with_title(title);
        }
        // A result that was cut has no structured content, which an output schema would promise.
        if let Some(schema) = definition
            .get("outputSchema")
            .filter(|schema| schema.is_object() && settings.max_output_chars.is_none())
        {
            tool = tool.with_output_schema(schema.clone());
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
        match &self.adapter {
            Some(adapter) => adapter.finish(tool),
            None => Some(tool),
        }
    }
}
