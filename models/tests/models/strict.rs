//! Strict mode: which tools get it, and why the others do not.

use serde_json::{Map, Value, json};
use toolbind::models::{Export, Format};

use crate::{echo, exported, messages, object, rules};

#[test]
fn a_tool_that_does_not_fit_falls_back_and_says_why() {
    let text = json!({"type": "string"});
    let nested = |levels| (0..levels).fold(text.clone(), |inner, _| object(json!({"p": inner})));
    assert!(exported(&nested(10), Format::OpenAi, true).0.is_strict);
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
        let (tool, export) = exported(&schema, Format::OpenAiResponses, true);
        assert_eq!(
            (tool.is_strict, export.diagnostics[0].code),
            (false, toolbind::Code::NotStrict)
        );
        assert!(messages(&export).contains(why), "{}", messages(&export));
        assert_eq!(
            tool.schema,
            exported(&schema, Format::OpenAiResponses, false).0.schema
        );
    }
}

#[test]
fn a_constraint_that_strict_mode_refuses_moves_into_the_description() {
    let schema = json!({"properties": {"p": {"type": "string", "pattern": r"(a)\1", "maxLength": 4, "description": "A pair."}}, "required": ["p"]});
    for format in [Format::Anthropic, Format::OpenAi] {
        let expected = json!({"type": "string", "description": r#"A pair. (maxLength: 4, pattern: "(a)\\1")"#});
        assert_eq!(
            exported(&schema, format, true).0.schema["properties"]["p"],
            expected
        );
    }
}

#[test]
fn anthropics_limits_hold_for_the_whole_request() {
    let five = |property: Value, are_required: bool| {
        let properties: Map<_, _> = (0..5)
            .map(|n| (format!("p{n}"), property.clone()))
            .collect();
        let required: Vec<_> = properties.keys().filter(|_| are_required).collect();
        json!({"properties": properties, "required": required})
    };
    for (schema, fitting, limit) in [
        (json!({}), 20, "20 strict tools"),
        (
            five(json!({"type": "string"}), false),
            4,
            "24 optional parameters",
        ),
        (
            five(json!({"type": ["string", "number"]}), true),
            3,
            "16 union types",
        ),
    ] {
        let tools: Vec<_> = (0..25)
            .map(|n| echo(&format!("t{n}"), schema.clone()))
            .collect();
        for (format, fitting) in [
            (Format::Anthropic, fitting),
            (Format::Bedrock, fitting),
            (Format::OpenAi, 25),
        ] {
            let export = Export::new(&tools, format, true);
            let checked = rules::check(format, &export.definitions);
            assert_eq!(
                checked.iter().filter(|tool| tool.is_strict).count(),
                fitting
            );
            assert_eq!(messages(&export).matches(limit).count(), 25 - fitting);
        }
    }
}
