//! The tools as this server lists them, worked out once for each catalog.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};
use toolbind_registry::schema::any_value;
use toolbind_registry::{Annotations, Catalog, McpBinding, Tool};

use crate::skills::Shelf;
use crate::{Server, lock};

pub(crate) struct Listing {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) tools: HashMap<String, Listed>,
    json: OnceLock<Vec<u8>>,
    pub(crate) shelf: OnceLock<Shelf>,
}

pub(crate) struct Listed {
    pub(crate) tool: Arc<Tool>,
    /// The arguments that HTTP mirrors in headers: the header's name, and a JSON pointer.
    #[cfg(feature = "http")]
    pub(crate) mirrored: OnceLock<Vec<(String, String)>>,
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
    #[serde(flatten)]
    extra: Option<&'a Map<String, Value>>,
}

/// One odd schema makes some clients refuse the whole list.
fn acceptable(mut schema: Cow<'_, Value>) -> Option<Cow<'_, Value>> {
    let is_odd = |schema: &Value| !schema.is_object();
    if schema["properties"]
        .as_object()
        .is_some_and(|properties| properties.values().any(is_odd))
    {
        let properties = schema.to_mut()["properties"].as_object_mut()?;
        properties.retain(|_, property| *property != false);
        properties
            .values_mut()
            .filter(|property| is_odd(property))
            .for_each(|it| *it = json!({"anyOf": any_value()}));
    }
    let is_sound = schema["type"] == "object"
        && schema.get("properties").is_none_or(Value::is_object)
        && schema.get("required").is_none_or(Value::is_array);
    is_sound.then_some(schema)
}

impl Listing {
    /// The `tools` array.
    pub(crate) fn json(&self) -> &[u8] {
        self.json.get_or_init(|| {
            let mut tools: Vec<_> = self.tools.iter().collect();
            tools.sort_unstable_by_key(|(name, _)| *name);
            let mut json = vec![b'['];
            for (name, Listed { tool, .. }) in tools {
                let binding = tool.binding();
                let Some(input_schema) = acceptable(tool.input_schema()) else {
                    eprintln!(
                        "warning: `{}` is not listed: its input schema does not describe an object",
                        binding.callable_name
                    );
                    continue;
                };
                let definition = Definition {
                    name,
                    title: (binding.visible_name != binding.raw_name)
                        .then_some(&binding.visible_name),
                    description: tool.description(),
                    input_schema,
                    output_schema: tool.output_schema().and_then(acceptable),
                    annotations: Some(tool.annotations())
                        .filter(|hints| *hints != Annotations::NONE),
                    extra: tool.extra(),
                };
                json.extend((json.len() > 1).then_some(b','));
                serde_json::to_writer(&mut json, &definition).expect("a definition is plain JSON");
            }
            json.push(b']');
            json
        })
    }
}

impl Server {
    pub(crate) fn current_listing(&self) -> Arc<Listing> {
        let mut cached = lock(&self.listing);
        let catalog = self.registry.catalog();
        cached.take_if(|listing| !Arc::ptr_eq(&listing.catalog, &catalog));
        let build = || {
            let chosen = self.selection.as_ref().map_or_else(
                || catalog.tools().into_iter().cloned().collect(),
                |select| select(),
            );
            let listed = |tool: Arc<Tool>| {
                let binding = tool.binding();
                let is_builtin = binding.callable_name == binding.raw_name;
                let name = if is_builtin {
                    binding.raw_name.clone()
                } else {
                    (self.naming)(binding)?
                };
                Some((
                    name,
                    Listed {
                        tool,
                        #[cfg(feature = "http")]
                        mirrored: OnceLock::new(),
                    },
                ))
            };
            let tools = chosen.into_iter().filter_map(listed).collect();
            Arc::new(Listing {
                catalog,
                tools,
                json: OnceLock::new(),
                shelf: OnceLock::new(),
            })
        };
        cached.get_or_insert_with(build).clone()
    }

    /// What a client calls to reach a tool: its listed name, or else the broker.
    pub(crate) fn name_for_skills(
        &self,
        listing: &Listing,
        binding: &McpBinding,
    ) -> Option<String> {
        let name = (self.naming)(binding)?;
        let is_brokered =
            !listing.tools.contains_key(&name) && listing.tools.contains_key("use_capability");
        Some(if is_brokered {
            "use_capability".into()
        } else {
            name
        })
    }
}
