//! What a tool may return, and the cap on it.

use std::error::Error;

use serde_json::{Value, json};
use toolbind::{Content, ToolResult, data, tool};

use crate::calling::{at_once, demo};

#[data]
struct Total {
    sum: u8,
}

#[tool]
fn gives_text() -> &'static str {
    "a \"word\""
}

#[tool]
fn gives_nothing() {}

#[tool]
async fn gives_struct() -> toolbind::Result<Total> {
    Ok(Total { sum: "3".parse()? })
}

#[tool]
fn gives_list() -> Vec<u8> {
    vec![1, 2]
}

#[tool]
fn gives_any() -> Value {
    json!([1])
}

#[tool]
fn gives_image() -> Content {
    Content::image(b"png", "image/png")
}

#[tool]
fn gives_blocks() -> std::io::Result<Vec<Content>> {
    Ok(vec![Content::text("a"), Content::link("file:///b", "b")])
}

#[tool]
fn gives_error() -> Result<Total, Box<dyn Error>> {
    Ok(Total { sum: "x".parse()? })
}

#[test]
fn each_kind_of_value_becomes_an_mcp_result_that_agrees_with_its_schema() {
    let text = |text| json!({"type": "text", "text": text});
    let image = json!({"type": "image", "data": "cG5n", "mimeType": "image/png"});
    let link = json!({"type": "resource_link", "uri": "file:///b", "name": "b"});
    let registry = demo().build().unwrap();
    for (kind, content, structured) in [
        ("text", vec![text("a \"word\"")], None),
        ("nothing", vec![text("done")], None),
        (
            "struct",
            vec![text(r#"{"sum":3}"#)],
            Some(json!({"sum": 3})),
        ),
        ("list", vec![text("[1,2]")], Some(json!({"result": [1, 2]}))),
        ("any", vec![text("[1]")], None),
        ("image", vec![image], None),
        ("blocks", vec![text("a"), link], None),
    ] {
        let name = format!("gives_{kind}");
        let has_schema = registry.resolve(&name).unwrap().output_schema().is_some();
        assert_eq!(has_schema, structured.is_some(), "{kind}");
        let mut expected = json!({"content": content, "isError": false});
        if let Some(structured) = structured {
            expected["structuredContent"] = structured;
        }
        let result = at_once(registry.call(&name, ""));
        assert_eq!(json!(result), expected);
    }
    let failure = json!({"content": [text("invalid digit found in string")], "isError": true});
    let result = at_once(registry.call("gives_error", ""));
    assert_eq!(json!(result), failure);
}

#[test]
fn the_cap_cuts_between_characters_and_says_how_much_was_dropped() {
    let blocks = [
        Content::text("a→"),
        Content::text("→→b"),
        Content::text("c"),
    ];
    let result = ToolResult::new(blocks);
    assert_eq!(result.clone().capped(6).text(), "a→\n→→b\nc");
    assert_eq!(
        result.capped(3).text(),
        "a→\n→\n[output cut at 3 characters; 3 more were dropped]"
    );

    let registry = demo().build().unwrap();
    let structured = at_once(registry.call("gives_struct", ""));
    assert!(structured.clone().capped(9).structured_content.is_some());
    assert!(structured.capped(8).structured_content.is_none());
}
