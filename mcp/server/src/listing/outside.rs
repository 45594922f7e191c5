//! The instructions and prompts of outside servers. Each is marked with its
//! server's name, and shadows nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolbind_registry::json::Object;
use toolbind_registry::outside::Offering;
use toolbind_registry::text::one_line;
use toolbind_registry::{Catalog, McpBinding, ToolNaming};

const TAG: &str = "server-instructions";

pub(crate) struct OutsidePrompt {
    pub(crate) server: String,
    pub(crate) offering: Arc<Offering>,
    /// The name that its server uses.
    pub(crate) name: String,
}

impl OutsidePrompt {
    pub(crate) fn definition(&self, listed_name: &str) -> Object {
        self.offering.prompts[&self.name]
            .clone()
            .with("name", listed_name)
    }
}

/// They are named as tools are. Of two with one name, the first keeps it.
pub(super) fn prompts(catalog: &Catalog, naming: &ToolNaming) -> BTreeMap<String, OutsidePrompt> {
    let mut by_name = BTreeMap::new();
    for (server, offering) in catalog.offerings() {
        for name in offering.prompts.keys() {
            if let Some(listed_name) = naming(&McpBinding::new(server, name)) {
                by_name.entry(listed_name).or_insert_with(|| OutsidePrompt {
                    server: server.clone(),
                    offering: offering.clone(),
                    name: name.clone(),
                });
            }
        }
    }
    by_name
}

/// Each server's text in a tag of its own, which that text cannot close.
pub(super) fn instructions(
    catalog: &Catalog,
    naming: impl Fn(&McpBinding) -> Option<String>,
) -> Vec<String> {
    let mut parts = Vec::new();
    for (server, offering) in catalog.offerings() {
        let Some(text) = &offering.instructions else {
            continue;
        };
        let Some(pattern) = naming(&McpBinding::new(server, "NAME")) else {
            continue;
        };
        let attribute = |text: &str| one_line(text).replace(['"', '<', '>'], "_");
        parts.push(format!(
            "<{TAG} server=\"{}\" tools=\"{}\">\n{}\n</{TAG}>",
            attribute(server),
            attribute(&pattern),
            without_tag(text)
        ));
    }
    parts
}

fn without_tag(text: &str) -> String {
    let mut safe = text.to_owned();
    for (start, _) in text.to_ascii_lowercase().match_indices(TAG) {
        let hyphen = start + "server".len();
        safe.replace_range(hyphen..=hyphen, " ");
    }
    safe
}
