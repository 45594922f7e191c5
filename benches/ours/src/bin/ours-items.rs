//! A stdio plugin whose result is many tiny objects, which cost the most to hold as a tree.

use toolbind::{Content, ToolResult, serde_json, tool};

toolbind::plugin!(server = "items");

/// Give this many items as structured content.
#[tool]
fn items(count: usize) -> ToolResult {
    let items = vec![r#"{"a":0}"#; count].join(",");
    let json = format!(r#"{{"items":[{items}]}}"#);
    // Returning the items as a value would repeat them as text.
    let mut result = ToolResult::new([Content::text(count.to_string())]);
    result.structured_content = Some(serde_json::from_str(&json).expect("the items are JSON"));
    result
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = toolbind::Registry::new(toolbind::link![crate])?;
    Ok(toolbind::server::Server::new(registry).run_stdio()?)
}
