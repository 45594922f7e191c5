//! Schemas that providers refuse as they are.

use std::fmt::Display;

use serde_json::{Value, json};
use toolbind::Code;
use toolbind::models::Strictness::{Plain, Strict};
use toolbind::models::{Export, Format};
use toolbind_testbed::skills::codes;
use toolbind_testbed::stage::assert_has;

use crate::{Exported, builder, dialects, echo, exported, messages, object};

/// Exports a schema in each dialect, and so holds it to every provider's rules.
fn in_every_dialect(schema: &Value) -> Vec<Exported> {
    let export = |(format, strictness)| exported(schema, format, strictness);
    dialects().into_iter().map(export).collect()
}

fn reference(name: impl Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

/// A property as it is given, and as it is exported. `T` is the type `integer`.
fn rewritten_properties() -> Vec<(Value, Value)> {
    let text = json!({"type": "string"});
    let none = json!({"type": "null"});
    let texts = json!({"type": "array", "items": text});
    let named = object(json!({"format": text, "title": text, "$ref": text, "items": text}));
    let at_least_one = object(json!({"n": {"minimum": 1}}));
    let integer = object(json!({"n": reference("T")}));
    vec![
        (
            json!({"anyOf": [text, reference("T")]}),
            json!({"anyOf": [text, {"type": "integer"}]}),
        ),
        (
            json!({"oneOf": [text, none]}),
            json!({"anyOf": [text, none]}),
        ),
        (
            json!({"type": ["array", "null"], "items": text}),
            json!({"anyOf": [texts, none]}),
        ),
        (
            json!({"type": "string", "nullable": true}),
            json!({"anyOf": [text, none]}),
        ),
        (json!({"type": "object"}), object(json!({}))),
        (
            json!({"type": "integer", "format": "uint32", "minimum": 0}),
            json!({"type": "integer", "minimum": 0}),
        ),
        (
            json!({"type": "number", "minimum": 0, "exclusiveMinimum": true}),
            json!({"type": "number", "exclusiveMinimum": 0}),
        ),
        (
            json!({"anyOf": [text, none], "minLength": 2}),
            json!({"anyOf": [{"type": "string", "minLength": 2}, none]}),
        ),
        (
            json!({"type": ["string", "null"], "enum": ["a", null]}),
            json!({"anyOf": [{"type": "string", "enum": ["a"]}, none]}),
        ),
        (json!({"type": "float"}), json!({"type": "number"})),
        (
            json!({"allOf": [reference("T"), reference("T")]}),
            json!({"type": "integer"}),
        ),
        (
            json!({"allOf": [at_least_one, integer]}),
            object(json!({"n": {"type": "integer", "minimum": 1}})),
        ),
        (named.clone(), named),
    ]
}

#[test]
fn a_property_is_rewritten_to_what_every_provider_takes() {
    for (given, expected) in rewritten_properties() {
        let schema = json!({
            "properties": {"p": given},
            "required": ["p"],
            "$defs": {"T": {"type": "integer"}},
        });
        assert_eq!(in_every_dialect(&schema).len(), 10);
        let tool = exported(&schema, Format::OpenAi, Plain);
        assert_eq!(tool.schema["properties"]["p"], expected);
    }
}

#[test]
fn an_optional_property_gets_its_plain_type() {
    let schema = object(json!({"tags": {"type": ["array", "null"], "items": {"type": "string"}}}));
    let plain = object(json!({"tags": {"type": "array", "items": {"type": "string"}}}));
    assert_eq!(exported(&schema, Format::Gemini, Plain).schema, plain);
}

#[test]
fn every_root_becomes_an_object_with_properties() {
    let nullable = json!({"type": "object", "nullable": true, "enum": [1]});
    for root in [
        json!({}),
        json!(null),
        json!({"type": ["object", "null"]}),
        nullable,
    ] {
        for tool in in_every_dialect(&root) {
            assert_eq!(tool.schema["properties"], json!({}), "{root}");
        }
    }
}

#[test]
fn any_value_is_spelled_out_and_made_up_items_are_reported() {
    let mut schema = object(json!({"a": true, "b": {}, "never": false, "tags": {"type": "array"}}));
    schema["required"] = json!(["undeclared"]);
    for tool in in_every_dialect(&schema) {
        let properties = &tool.schema["properties"];
        for name in ["a", "b", "undeclared"] {
            let types = properties[name]["anyOf"].as_array().unwrap();
            assert_eq!(types.len(), 6);
        }
        assert!(properties.get("never").is_none());
        assert!(messages(&tool.diagnostics).contains("an array had no `items`"));
    }
}

#[tokio::test]
async fn a_union_at_the_root_is_flattened_and_still_enforced() {
    let variant = |tag: &str, field: &str| {
        let own = json!({
            "properties": {"op": {"const": tag}, field: {"type": "string"}},
            "required": ["op", field],
        });
        json!({"allOf": [reference("Base"), own]})
    };
    let schema = json!({
        "oneOf": [variant("get", "id"), {"anyOf": [variant("put", "body")]}],
        "$defs": {"Base": object(json!({"trace": {"type": "boolean"}}))},
    });
    assert!(in_every_dialect(&schema).iter().all(|tool| !tool.is_strict));
    let mut flat = object(json!({
        "body": {"type": "string"},
        "id": {"type": "string"},
        "op": {"anyOf": [{"type": "string", "const": "get"}, {"type": "string", "const": "put"}]},
        "trace": {"type": "boolean"},
    }));
    flat["required"] = json!(["op"]);
    flat["description"] = r#"(give one of: `op` = "get" and `id`; `op` = "put" and `body`)"#.into();
    assert_eq!(exported(&schema, Format::Anthropic, Plain).schema, flat);

    let registry = builder([echo("t", schema)]).build().unwrap();
    let mixed = registry.call("t", r#"{"op": "put", "id": "1"}"#).await;
    assert!(mixed.is_error);
    let fitting = registry.call("t", r#"{"op": "get", "id": "1"}"#).await;
    assert!(!fitting.is_error);
}

/// A schema whose property `p` leads through `length` definitions to a string.
/// `link` makes each definition from a reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions = json!({});
    for n in 0..length {
        definitions[n.to_string()] = link(reference(n + 1));
    }
    definitions[length.to_string()] = json!({"type": "string"});
    json!({"properties": {"p": reference(0)}, "$defs": definitions})
}

#[test]
fn recursive_and_exploding_schemas_are_cut_and_reported() {
    let either = json!([{"minProperties": 1}, {"minProperties": 2}]);
    let mut unions = json!({"type": "string"});
    for _ in 0..20 {
        unions = json!({"properties": {"p": unions}, "anyOf": either});
    }
    let list_of_first = json!({"type": "array", "items": reference(0)});
    let mut root_unions = chain(40, |next| json!({"anyOf": [next, next]}));
    root_unions["anyOf"] = json!([reference(0)]);
    for schema in [
        object(json!({"child": {"$ref": "#"}})),
        object(json!({"lost": reference("missing"), "far": {"$ref": "other.json"}})),
        chain(1, |_| reference(0)),
        chain(1, |_| json!({"anyOf": [reference(0), list_of_first]})),
        chain(30, |next| object(json!({"a": next, "b": next}))),
        chain(30, |next| json!({"allOf": [next, next]})),
        chain(30, |next| json!({"anyOf": [next, next]})),
        chain(2000, |next| json!({"anyOf": [next]})),
        object(json!({"p": unions})),
        root_unions,
    ] {
        let tool = exported(&schema, Format::OpenAi, Strict);
        assert!(!tool.is_strict);
        assert!(codes(&tool.diagnostics).contains(&Code::SchemaChanged));
        let bytes = tool.schema.to_string().len();
        assert!(bytes < 1 << 20, "{bytes} bytes");
    }
}

#[test]
fn a_schema_beyond_repair_costs_only_its_own_tool() {
    let tools = [
        echo("list", json!([])),
        echo("good", json!({})),
        echo("text", json!({"type": "string"})),
    ];
    let export = Export::new(&tools, Format::Bedrock, Plain);
    assert_eq!(export.definitions.len(), 1);
    insta::assert_snapshot!(messages(&export.diagnostics), @r#"
    bad-schema: `mcp__demo__list` was left out: its schema is not a JSON object
    bad-schema: `mcp__demo__text` was left out: its schema has the type "string", not "object"
    "#);
}

#[test]
fn too_many_tools_are_reported_and_never_cut() {
    let tools: Vec<_> = (0..129)
        .map(|n| echo(&format!("t{n}"), json!({})))
        .collect();
    let export = Export::new(&tools, Format::OpenAi, Plain);
    assert_eq!(export.definitions.len(), 129);
    assert_eq!(export.diagnostics[0].code, Code::TooManyTools);

    let at_the_limit = Export::new(&tools[1..], Format::OpenAi, Plain);
    assert_eq!(at_the_limit.diagnostics, []);
}

#[test]
fn definitions_keep_their_bytes() {
    let schema = json!({
        "required": ["q"],
        "properties": {"q": {"type": "string", "minLength": 1}, "ids[]": {"type": "integer"}},
    });
    let tool = echo("find", schema).with_description("Find it.");
    let mut lines = String::new();
    for format in Format::ALL {
        assert_eq!(format.to_string().parse(), Ok(format));
        for is_strict in [false, true] {
            let export = Export::new([&tool], format, is_strict);
            let bytes = export.definitions[0].to_string();
            assert_eq!(export.estimated_tokens(), bytes.len().div_ceil(4));
            lines += &format!("{format}, strict: {is_strict}\n{bytes}\n");
        }
    }
    insta::assert_snapshot!(lines);
}

#[test]
fn what_the_export_cannot_express_is_put_into_words() {
    let text = json!({"type": "string"});
    let whole = json!({"type": "integer"});
    for (given, words) in [
        (
            json!({"type": "object", "propertyNames": {"enum": ["left"]}}),
            "left",
        ),
        (
            json!({"type": "object", "patternProperties": {"^x-": whole}}),
            "^x-",
        ),
        (
            json!({"type": "array", "prefixItems": [text, whole]}),
            "prefixItems: [",
        ),
        (
            json!({"oneOf": [{"const": 1, "title": "Low"}, {"const": 2, "title": "High"}]}),
            "High",
        ),
    ] {
        let schema = object(json!({"p": given}));
        for tool in in_every_dialect(&schema) {
            assert_has(&tool.schema.to_string(), &[words]);
        }
    }
}
