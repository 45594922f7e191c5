//! Schemas that providers refuse as they are.

use serde_json::{Map, Value, json};
use toolbind::models::{Export, Format};

use crate::{builder, echo, exported, messages, object, rules};

fn in_every_dialect(schema: &Value) -> impl Iterator<Item = (rules::Definition, Export)> {
    Format::ALL
        .into_iter()
        .flat_map(|it| [false, true].map(|strict| exported(schema, it, strict)))
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

#[test]
fn a_property_is_rewritten_to_what_every_provider_takes() {
    let (text, none) = (json!({"type": "string"}), json!({"type": "null"}));
    let texts = json!({"type": "array", "items": text});
    let named = object(json!({"format": text, "title": text, "$ref": text, "items": text}));
    for (given, expected) in [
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
            json!({"allOf": [object(json!({"n": {"minimum": 1}})), object(json!({"n": reference("T")}))]}),
            object(json!({"n": {"type": "integer", "minimum": 1}})),
        ),
        (named.clone(), named),
    ] {
        let schema = json!({"properties": {"p": given}, "required": ["p"], "$defs": {"T": {"type": "integer"}}});
        assert_eq!(in_every_dialect(&schema).count(), 10);
        assert_eq!(
            exported(&schema, Format::OpenAi, false).0.schema["properties"]["p"],
            expected
        );
    }
}

#[test]
fn an_optional_property_gets_its_plain_type() {
    let schema = object(json!({"tags": {"type": ["array", "null"], "items": {"type": "string"}}}));
    let plain = object(json!({"tags": {"type": "array", "items": {"type": "string"}}}));
    assert_eq!(exported(&schema, Format::Gemini, false).0.schema, plain);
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
        assert!(in_every_dialect(&root).all(|(tool, _)| tool.schema["properties"] == json!({})));
    }
}

#[test]
fn any_value_is_spelled_out_and_made_up_items_are_reported() {
    let mut schema = object(json!({"a": true, "b": {}, "never": false, "tags": {"type": "array"}}));
    schema["required"] = json!(["undeclared"]);
    for (tool, export) in in_every_dialect(&schema) {
        for name in ["a", "b", "undeclared"] {
            assert_eq!(
                tool.schema["properties"][name]["anyOf"]
                    .as_array()
                    .unwrap()
                    .len(),
                6
            );
        }
        assert!(tool.schema["properties"].get("never").is_none());
        assert!(messages(&export).contains("an array had no `items`"));
    }
}

#[tokio::test]
async fn a_union_at_the_root_is_flattened_and_still_enforced() {
    let variant = |tag: &str, field: &str| {
        let own = json!({"properties": {"op": {"const": tag}, field: {"type": "string"}}, "required": ["op", field]});
        json!({"allOf": [reference("Base"), own]})
    };
    let schema = json!({
        "oneOf": [variant("get", "id"), {"anyOf": [variant("put", "body")]}],
        "$defs": {"Base": object(json!({"trace": {"type": "boolean"}}))},
    });
    assert!(in_every_dialect(&schema).all(|(tool, _)| !tool.is_strict));
    let mut flat = object(json!({
        "body": {"type": "string"},
        "id": {"type": "string"},
        "op": {"anyOf": [{"type": "string", "const": "get"}, {"type": "string", "const": "put"}]},
        "trace": {"type": "boolean"},
    }));
    flat["required"] = json!(["op"]);
    flat["description"] = r#"(give one of: `op` = "get" and `id`; `op` = "put" and `body`)"#.into();
    assert_eq!(exported(&schema, Format::Anthropic, false).0.schema, flat);
    let registry = builder([echo("t", schema)]).build().unwrap();
    assert!(
        registry
            .call("t", r#"{"op": "put", "id": "1"}"#)
            .await
            .is_error
    );
    assert!(
        !registry
            .call("t", r#"{"op": "get", "id": "1"}"#)
            .await
            .is_error
    );
}

#[test]
fn recursive_and_exploding_schemas_are_cut_and_reported() {
    let chain = |length: usize, link: &dyn Fn(Value) -> Value| {
        let mut links: Map<_, _> = (0..length)
            .map(|n| (n.to_string(), link(reference(n + 1))))
            .collect();
        links.insert(length.to_string(), json!({"type": "string"}));
        json!({"properties": {"p": reference(0)}, "$defs": links})
    };
    let either = json!([{"minProperties": 1}, {"minProperties": 2}]);
    let unions = (0..20).fold(
        json!({"type": "string"}),
        |inner, _| json!({"properties": {"p": inner}, "anyOf": either}),
    );
    let mut root_unions = chain(40, &|next| json!({"anyOf": [next, next]}));
    root_unions["anyOf"] = json!([reference(0)]);
    for schema in [
        object(json!({"child": {"$ref": "#"}})),
        object(json!({"lost": reference("missing"), "far": {"$ref": "other.json"}})),
        chain(1, &|_| reference(0)),
        chain(
            1,
            &|_| json!({"anyOf": [reference(0), {"type": "array", "items": reference(0)}]}),
        ),
        chain(30, &|next| object(json!({"a": next, "b": next}))),
        chain(30, &|next| json!({"allOf": [next, next]})),
        chain(30, &|next| json!({"anyOf": [next, next]})),
        chain(2000, &|next| json!({"anyOf": [next]})),
        object(json!({"p": unions})),
        root_unions,
    ] {
        let (tool, export) = exported(&schema, Format::OpenAi, true);
        assert!(!tool.is_strict && messages(&export).contains("schema-changed"));
        assert!(
            tool.schema.to_string().len() < 1 << 20,
            "{} bytes",
            tool.schema.to_string().len()
        );
    }
}

#[test]
fn a_schema_beyond_repair_costs_only_its_own_tool() {
    let tools = [
        echo("list", json!([])),
        echo("good", json!({})),
        echo("text", json!({"type": "string"})),
    ];
    let export = Export::new(&tools, Format::Bedrock, false);
    assert_eq!(export.definitions.len(), 1);
    insta::assert_snapshot!(messages(&export), @r#"
    bad-schema: `mcp__demo__list` was left out: its schema is not a JSON object
    bad-schema: `mcp__demo__text` was left out: its schema has the type "string", not "object"
    "#);
}

#[test]
fn too_many_tools_are_reported_and_never_cut() {
    let tools: Vec<_> = (0..129)
        .map(|n| echo(&format!("t{n}"), json!({})))
        .collect();
    let export = Export::new(&tools, Format::OpenAi, false);
    assert_eq!(
        (export.definitions.len(), export.diagnostics[0].code),
        (129, toolbind::Code::TooManyTools)
    );
    assert!(
        Export::new(&tools[1..], Format::OpenAi, false)
            .diagnostics
            .is_empty()
    );
}

#[test]
fn definitions_keep_their_bytes() {
    let schema = json!({"required": ["q"], "properties": {"q": {"type": "string", "minLength": 1}, "ids[]": {"type": "integer"}}});
    let tool = echo("find", schema).with_description("Find it.");
    let mut lines = String::new();
    for (format, strict) in Format::ALL
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let export = Export::new([&tool], format, strict);
        let bytes = export.definitions[0].to_string();
        assert_eq!(export.estimated_tokens(), bytes.len().div_ceil(4));
        assert_eq!(format.to_string().parse(), Ok(format));
        lines += &format!("{format}, strict: {strict}\n{bytes}\n");
    }
    insta::assert_snapshot!(lines);
}

#[test]
fn what_the_export_cannot_express_is_put_into_words() {
    let (text, whole) = (json!({"type": "string"}), json!({"type": "integer"}));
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
        for (definition, _) in in_every_dialect(&object(json!({"p": given}))) {
            assert!(
                definition.schema.to_string().contains(words),
                "{}",
                definition.schema
            );
        }
    }
}
