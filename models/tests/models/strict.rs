//! Strict mode: which tools get it, and why the others do not.

use serde_json::{Value, json};
use toolbind::Code;
use toolbind::models::Strictness::{Plain, Strict};
use toolbind::models::{Export, Format};
use toolbind_testbed::stage::assert_has;

use crate::{echo, exported, messages, object, rules};

/// A string within this many objects.
fn nested(levels: usize) -> Value {
    let mut schema = json!({"type": "string"});
    for _ in 0..levels {
        schema = object(json!({"p": schema}));
    }
    schema
}

#[test]
fn a_tool_that_does_not_fit_falls_back_and_says_why() {
    let text = json!({"type": "string"});
    assert!(exported(&nested(10), Format::OpenAi, Strict).is_strict);
    for (schema, why) in [
        (
            object(json!({"p": {"type": "object", "additionalProperties": text}})),
            "free keys",
        ),
        (object(json!({"p": {"type": "object"}})), "free keys"),
        (json!({"additionalProperties": true}), "free keys"),
        (object(json!({"p": {}})), "any type"),
        (object(json!({"p": {"type": "float"}})), "does not know"),
        (
            object(json!({"p": {"enum": (0..1001).collect::<Value>()}})),
            "1000 enum values",
        ),
        (nested(11), "too deeply"),
    ] {
        let tool = exported(&schema, Format::OpenAiResponses, Strict);
        assert!(!tool.is_strict, "{why}");
        assert_eq!(tool.diagnostics[0].code, Code::NotStrict);
        assert_has(&messages(&tool.diagnostics), &[why]);
        let plain = exported(&schema, Format::OpenAiResponses, Plain);
        assert_eq!(tool.schema, plain.schema);
    }
}

#[test]
fn a_constraint_that_strict_mode_refuses_moves_into_the_description() {
    let schema = json!({
        "properties": {
            "p": {"type": "string", "pattern": r"(a)\1", "maxLength": 4, "description": "A pair."},
        },
        "required": ["p"],
    });
    let description = r#"A pair. (maxLength: 4, pattern: "(a)\\1")"#;
    let expected = json!({"type": "string", "description": description});
    for format in [Format::Anthropic, Format::OpenAi] {
        let tool = exported(&schema, format, Strict);
        assert_eq!(tool.schema["properties"]["p"], expected);
    }
}

#[test]
fn anthropics_limits_hold_for_the_whole_request() {
    let names = ["p0", "p1", "p2", "p3", "p4"];
    let five = |property: Value| Value::from_iter(names.map(|name| (name, property.clone())));
    let optional = json!({"properties": five(json!({"type": "string"})), "required": []});
    let union = json!({"type": ["string", "number"]});
    let unions = json!({"properties": five(union), "required": names});
    for (schema, fitting, limit) in [
        (json!({}), 20, "20 strict tools"),
        (optional, 4, "24 optional parameters"),
        (unions, 3, "16 union types"),
    ] {
        let tools: Vec<_> = (0..25)
            .map(|n| echo(&format!("t{n}"), schema.clone()))
            .collect();
        for (format, fitting) in [
            (Format::Anthropic, fitting),
            (Format::Bedrock, fitting),
            (Format::OpenAi, 25),
        ] {
            let export = Export::new(&tools, format, Strict);
            let checked = rules::check(format, &export.definitions);
            let strict_count = checked.iter().filter(|tool| tool.is_strict).count();
            assert_eq!(strict_count, fitting);
            let warning_count = messages(&export.diagnostics).matches(limit).count();
            assert_eq!(warning_count, 25 - fitting);
        }
    }
}
