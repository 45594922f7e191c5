//! What `#[tool]` derives from a function.

use std::collections::HashMap;

use serde_json::{Value, json};
use toolbind::{Context, data, tool};
use toolbind_registry::schema;

use crate::calling::{call, demo};

#[data]
struct Tree {
    #[schemars(range(max = 9))]
    size: usize,
    branches: Vec<Tree>,
    extra: Option<Value>,
}

/// Prune a tree.
///
/// - It keeps
///   the trunk.
#[tool(title = "Prune", destructive, idempotent, open_world = false)]
fn prune(
    /// The tree to prune.
    tree: Tree,
    /// Branches to keep.
    keep: Option<Vec<String>>,
    #[default(2)] depth: u32,
    _context: &Context,
) -> Option<Tree> {
    if keep.is_some() && depth > 0 {
        Some(tree)
    } else {
        None
    }
}

#[tool]
fn awkward(any: Value, pair: (u8, String), map: HashMap<String, Option<u64>>) -> Vec<Value> {
    vec![any, json!(pair), json!(map)]
}

#[test]
fn the_definition_comes_from_docs_types_and_options() {
    let tool = demo().build().unwrap().resolve("Prune").unwrap();
    assert_eq!(
        tool.description(),
        "Prune a tree.\n\n- It keeps\n  the trunk."
    );
    let hints = json!({"destructiveHint": true, "idempotentHint": true, "openWorldHint": false});
    assert_eq!(json!(tool.annotations()), hints);
    assert_eq!(
        tool.binding().package_alias().unwrap(),
        "mcp__plugin_kit_demo__prune"
    );
    let properties = &tool.input_schema()["properties"];
    let keep =
        json!({"description": "Branches to keep.", "type": "array", "items": {"type": "string"}});
    assert_eq!(properties["keep"], keep);
    let depth = json!({"type": "integer", "minimum": 0, "default": 2});
    assert_eq!(properties["depth"], depth);
    assert_eq!(properties.as_object().unwrap().len(), 3);
    assert_eq!(tool.input_schema()["required"], json!(["tree"]));
}

/// Checks one node of a schema, and all below it.
fn assert_portable(root: &Value, node: &mut Value) {
    let has_keywords = node.as_object().is_some_and(|it| !it.is_empty());
    assert!(has_keywords, "{node} in {root}");
    assert!(!node["type"].is_array(), "{node}");
    assert!(node.get("nullable").is_none(), "{node}");
    if let Some(format) = node["format"].as_str() {
        assert!(schema::STANDARD_FORMATS.contains(&format), "{node}");
    }
    if node["type"] == "array" {
        assert!(node.get("items").is_some(), "{node}");
    }
    if node.get("$ref").is_some() {
        assert!(schema::target(root, node).is_some(), "{node}");
    }
    for (keyword, child) in schema::children(node.as_object_mut().unwrap()) {
        let is_any_item = keyword == "items" && *child == json!({});
        let is_open_or_closed = keyword.ends_with("Properties") && child.is_boolean();
        if !is_any_item && !is_open_or_closed {
            assert_portable(root, child);
        }
    }
}

#[test]
fn derived_schemas_have_none_of_the_forms_that_hosts_refuse() {
    for tool in demo().build().unwrap().catalog().tools() {
        assert!(tool.input_schema()["properties"].is_object(), "{tool:?}");
        let mut roots = vec![tool.input_schema()];
        roots.extend(tool.output_schema());
        for root in roots {
            assert_eq!(root["type"], "object", "{tool:?}");
            assert_portable(&root, &mut root.clone().into_owned());
        }
    }
}

#[test]
fn bounds_hold_at_any_depth_of_a_recursive_type() {
    let registry = demo().allow("demo/prune").build().unwrap();
    let leaf = json!({"size": 10, "branches": []});
    let tree = json!({"tree": {"size": 1, "branches": [{"size": "2", "branches": [leaf]}]}});
    let error = call(&registry, "prune", &tree.to_string());
    assert!(error.ends_with("`tree.branches[0].branches[0].size`: expected at most 9, got 10"));
}

#[test]
fn an_untyped_argument_arrives_as_it_was_sent() {
    let sent = r#"{"any":"8","pair":["1","2"],"map":{"a":null}}"#;
    let registry = demo().build().unwrap();
    let received = call(&registry, "awkward", sent);
    assert_eq!(received, r#"["8",[1,"2"],{"a":null}]"#);
}
