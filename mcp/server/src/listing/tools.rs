//! The listed tools, by the names that clients call.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};
use toolbind_registry::json::{Object, overlay};
use toolbind_registry::schema::{any_value, properties};
use toolbind_registry::{
    Annotations, BROKER_NAME, Listed, McpBinding, NameClash, Tool, ToolNaming,
};

use super::uris::Apps;
use crate::warn::warn;

pub(crate) struct ListedTools {
    naming: Arc<ToolNaming<'static>>,
    by_name: HashMap<String, ListedTool>,
    /// The `tools` array of `tools/list`.
    json: OnceLock<Vec<u8>>,
}

pub(crate) struct ListedTool {
    pub(crate) tool: Arc<Tool>,
    /// The arguments that HTTP repeats in headers.
    #[cfg(feature = "http")]
    pub(crate) header_arguments: OnceLock<Vec<toolbind_wire::headers::HeaderArgument>>,
}

impl ListedTools {
    /// Of two tools that get one name, one keeps it, and the other is left out
    /// with a warning.
    pub(super) fn new(
        chosen: Vec<Arc<Tool>>,
        naming: Arc<ToolNaming<'static>>,
        previous: Option<&Self>,
    ) -> Self {
        let mut named = Vec::new();
        for tool in chosen {
            if tool.is_builtin() {
                named.push((tool.binding().raw_name.clone(), tool));
            } else if let Some(name) = naming(tool.binding()) {
                named.push((name, tool));
            }
        }
        // A name that a client knows must never come to mean another tool. So
        // the builtin tools go first, and then those that had their name before.
        named.sort_by_cached_key(|(name, tool)| {
            let had_name = previous.is_some_and(|previous| previous.lists_as(tool.binding(), name));
            (!tool.is_builtin(), !had_name)
        });

        let mut listed = Self {
            naming,
            by_name: HashMap::default(),
            json: OnceLock::new(),
        };
        for (name, tool) in named {
            listed.add(name, tool);
        }
        listed
    }

    /// For a builtin tool that no one asked for, and so displaces none.
    pub(super) fn add_unless_taken(&mut self, tool: Tool) {
        let name = tool.binding().raw_name.clone();
        if self.get(&name).is_none() {
            self.add(name, tool.into());
        }
    }

    fn add(&mut self, name: String, tool: Arc<Tool>) {
        if let Some(owner) = self.by_name.get(&name) {
            // A selection may give one tool twice.
            if owner.tool.binding() != tool.binding() {
                warn(NameClash::new(tool.binding(), &name, owner.tool.binding()));
            }
            return;
        }
        let listed = ListedTool {
            tool,
            #[cfg(feature = "http")]
            header_arguments: OnceLock::new(),
        };
        self.by_name.insert(name, listed);
    }

    pub(crate) fn get(&self, name: &str) -> Option<&ListedTool> {
        self.by_name.get(name)
    }

    /// The name that this server has for a tool, listed or not. A tool without
    /// one cannot be called directly.
    pub(crate) fn name_of(&self, tool: &McpBinding) -> Option<String> {
        (self.naming)(tool)
    }

    /// Whether this very tool is listed under this name.
    pub(crate) fn lists_as(&self, tool: &McpBinding, name: &str) -> bool {
        self.get(name)
            .is_some_and(|listed| listed.tool.binding().capability_id == tool.capability_id)
    }

    pub(crate) fn has_builtin(&self, name: &str) -> bool {
        self.get(name).is_some_and(|it| it.tool.is_builtin())
    }

    pub(super) fn how_listed(&self, tool: &McpBinding) -> Listed {
        if self.has_builtin(&tool.callable_name) {
            return Listed::As(tool.raw_name.clone());
        }
        match self.name_of(tool) {
            None => Listed::No,
            Some(name) if self.lists_as(tool, &name) => Listed::As(name),
            Some(_) if self.has_builtin(BROKER_NAME) => Listed::BehindBroker,
            // It would call the tool that has the name.
            Some(name) if self.get(&name).is_some() => Listed::No,
            Some(name) => Listed::As(name),
        }
    }

    /// The `tools` array, sorted by name. The skills' tools come last.
    pub(super) fn json(&self, apps: &Apps) -> &[u8] {
        self.json.get_or_init(|| {
            let mut tools = Vec::from_iter(&self.by_name);
            tools.sort_unstable_by_key(|(name, ListedTool { tool, .. })| {
                (tool.is_builtin() && !tool.is_broker(), *name)
            });
            // Each is written at once, so that only one schema exists at a time.
            let mut json = vec![b'['];
            for (name, ListedTool { tool, .. }) in tools {
                let Some(definition) = Definition::of(name, tool) else {
                    continue;
                };
                if json.len() > 1 {
                    json.push(b',');
                }
                match tool.outside_definition() {
                    Some(written) => definition
                        .over(written, apps.qualified_meta(tool))
                        .write(&mut json),
                    None => {
                        serde_json::to_writer(&mut json, &definition).expect("it is plain JSON");
                    }
                }
            }
            json.push(b']');
            json
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    description: &'a str,
    input_schema: Cow<'a, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Cow<'a, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
}

impl<'a> Definition<'a> {
    fn of(name: &'a str, tool: &'a Tool) -> Option<Self> {
        let binding = tool.binding();
        let Some(input_schema) = acceptable(tool.input_schema()) else {
            let name = &binding.callable_name;
            warn(format!(
                "`{name}` is not listed: its input schema does not describe an object"
            ));
            return None;
        };
        let has_title = binding.visible_name != binding.raw_name;
        let has_hints = tool.annotations() != Annotations::NONE;
        Some(Self {
            name,
            title: has_title.then_some(&binding.visible_name),
            description: tool.description(),
            input_schema,
            output_schema: tool.output_schema().and_then(acceptable),
            annotations: has_hints.then_some(tool.annotations()),
        })
    }

    /// An outside tool as its server wrote it, apart from its name and what no client would take.
    fn over(self, written: &Object, meta: Option<String>) -> Object {
        let mut definition = written.clone().with("name", self.name);
        // The registry's copy is filled out for the model providers.
        let as_written = written
            .read("inputSchema")
            .map(Cow::Owned)
            .and_then(acceptable);
        for (key, schema) in [
            ("inputSchema", as_written.or(Some(self.input_schema))),
            ("outputSchema", self.output_schema),
        ] {
            match schema {
                Some(schema) => definition.set_json(
                    key,
                    &overlay(written.get(key).unwrap_or("null"), &schema).text,
                ),
                None => _ = definition.remove(key),
            }
        }
        if let Some(meta) = meta {
            definition.set_json("_meta", &meta);
        }
        // One field of the wrong type makes some clients refuse the whole list.
        for (key, start) in [
            ("title", '"'),
            ("description", '"'),
            ("annotations", '{'),
            ("execution", '{'),
            ("_meta", '{'),
            ("icons", '['),
        ] {
            if !definition
                .get(key)
                .is_some_and(|json| json.starts_with(start))
            {
                definition.remove(key);
            }
        }
        if definition.read::<Annotations>("annotations").is_none() {
            definition.remove("annotations");
        }
        definition
    }
}

/// The schema in a form that MCP's own schema accepts, if there is one. One
/// odd schema makes some clients refuse the whole list.
fn acceptable(mut schema: Cow<'_, Value>) -> Option<Cow<'_, Value>> {
    if properties(&schema).any(|(_, property)| !property.is_object()) {
        let properties = schema.to_mut()["properties"].as_object_mut()?;
        properties.retain(|_, property| *property != false);
        for property in properties
            .values_mut()
            .filter(|property| !property.is_object())
        {
            *property = json!({"anyOf": any_value()});
        }
    }
    let describes_object = schema["type"] == "object"
        && schema.get("properties").is_none_or(Value::is_object)
        && schema.get("required").is_none_or(Value::is_array);
    describes_object.then_some(schema)
}
