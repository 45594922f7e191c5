//! Tools made from a closure and a schema.

use serde_json::{Value, json};
use toolbind::{Builder, Context, Tool};

use crate::calling::{at_once, call, shown, stub};

fn echo(schema: Value) -> Tool {
    Tool::new("own", "echo", schema, |arguments, _| async move {
        Ok(arguments.to_string())
    })
}

fn outside_echo(schema: Value) -> Tool {
    echo(schema).outside(Default::default())
}

fn answer(tool: Tool, arguments: Value) -> String {
    let registry = Builder::default()
        .tools([tool])
        .allow("own/echo")
        .build()
        .unwrap();
    call(&registry, "echo", &arguments.to_string())
}

/// The answer of a tool whose only argument, `v`, has this schema.
fn answer_for_value(schema: &Value, sent: Value) -> String {
    let root = json!({"properties": {"v": schema}, "$defs": {"flag": {"type": "boolean"}}});
    answer(echo(root), json!({"v": sent}))
}

#[test]
fn arguments_are_repaired_to_fit_the_given_schema() {
    let nested = json!({"type": "array", "items": {"properties": {"id": {"type": "string"}}}});
    let either = json!({"anyOf": [{"type": "string"}, {"type": "integer"}]});
    for (schema, sent, expected) in [
        (json!({"type": "integer"}), json!("3"), r#"{"v":3}"#),
        (json!({"type": "string"}), json!(null), "{}"),
        (
            json!({"type": ["string", "null"]}),
            json!(null),
            r#"{"v":null}"#,
        ),
        (json!({"type": "string", "minLength": 1}), json!(""), "{}"),
        (nested, json!([{"id": null}]), r#"{"v":[{}]}"#),
        (either, json!("3"), r#"{"v":"3"}"#),
        (json!(true), json!("3"), r#"{"v":"3"}"#),
        (
            json!({"$ref": "#/$defs/flag"}),
            json!("true"),
            r#"{"v":true}"#,
        ),
        (
            json!({"contains": {"const": 1}, "minContains": 0}),
            json!([2]),
            r#"{"v":[2]}"#,
        ),
    ] {
        let answer = answer_for_value(&schema, sent);
        assert!(answer.ends_with(expected), "{schema}: {answer}");
    }
}

#[test]
fn arguments_are_checked_against_the_given_schema() {
    for (schema, sent, expected) in [
        (
            json!({"type": "integer"}),
            json!("007"),
            r#"expected an integer, got "007""#,
        ),
        (
            json!({"type": "number"}),
            json!("99999999999999999999"),
            r#"got "99999999999999999999""#,
        ),
        (
            json!({"multipleOf": 0.1}),
            json!(0.25),
            "expected a multiple of 0.1, got 0.25",
        ),
        (
            json!({"uniqueItems": true}),
            json!([1, 1]),
            "expected no item twice, got [1,1]",
        ),
        (
            json!({"contains": {"const": 1}}),
            json!([2]),
            "at least 1 of the items to be 1, got [2]",
        ),
        (
            json!({"contains": {"const": 1}, "maxContains": 1}),
            json!([1, 1]),
            "at most 1 of the items to be 1, got [1,1]",
        ),
        (
            json!({"properties": {"a": {}}, "patternProperties": {"^a": {"maximum": 1}}}),
            json!({"a": 2}),
            "`v.a`: expected at most 1, got 2",
        ),
        (
            json!({"$ref": "#/properties/v"}),
            json!(1),
            "the schema takes too many steps to check",
        ),
    ] {
        let answer = answer_for_value(&schema, sent);
        assert!(answer.ends_with(expected), "{schema}: {answer}");
    }
}

#[test]
fn an_outside_tools_arguments_are_repaired_but_left_to_its_server_to_judge() {
    let schema = json!({"properties": {"n": {"type": "integer", "maximum": 1}}, "required": ["m"]});
    let received = answer(outside_echo(schema), json!({"n": "5"}));
    assert_eq!(received, r#"{"n":5}"#);
}

/// Each level of the schema doubles the work. If the limit on steps did not count each item of the
/// long array, this test would run for minutes.
#[test]
fn a_schema_that_multiplies_work_gives_up_and_changes_no_argument() {
    let mut levels = json!({});
    for level in 0..60 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        levels[level.to_string()] = json!({"allOf": [next, next]});
    }
    let schema = json!({"properties": {"a": {"$ref": "#/$defs/0"}, "b": {}}, "$defs": levels});
    let sent = json!({"a": vec![0; 5000], "b": null});

    let received = answer(outside_echo(schema.clone()), sent.clone());
    assert_eq!(received, sent.to_string());
    let error = answer(echo(schema), sent);
    assert!(error.ends_with("too many steps to check"));
}

#[test]
fn a_wide_union_gives_a_short_error() {
    let inner = json!({"anyOf": vec![json!({"enum": ["x".repeat(700)]}); 20]});
    let schema = json!({"properties": {"v": {"anyOf": vec![inner; 20]}}});
    let error = answer(echo(schema), json!({"v": 1}));
    assert!(error.ends_with("…, got 1"), "{error}");
    assert!(error.len() < 1500, "{error}");
}

#[test]
fn an_empty_schema_becomes_an_object_with_properties() {
    let expected = json!({"type": "object", "properties": {}});
    for schema in [
        json!({}),
        json!(true),
        json!(null),
        json!({"type": "object"}),
    ] {
        assert_eq!(*echo(schema).input_schema(), expected);
    }
}

#[test]
fn a_change_makes_a_new_snapshot_and_leaves_the_old_one_whole() {
    let registry = Builder::default()
        .tools([stub("a", "x")])
        .deny("mcp__b__no")
        .build()
        .unwrap();
    let before = registry.catalog();
    let removed = registry.resolve("x").unwrap();
    assert_eq!(registry.add([stub("b", "yes"), stub("b", "no")]), []);
    registry.remove_server("a");

    at_once(before.replaced());
    assert!(before.resolve("x").is_ok());
    assert!(before.resolve("yes").is_err());
    assert_eq!(format!("{registry:?}"), r#"[Tool("mcp-tool:b/yes")]"#);
    let result = at_once(registry.call_tool(&removed, "", Context::default()));
    assert_eq!(
        shown(result),
        "error: the tool `mcp__a__x` is no longer available"
    );
}

#[test]
fn a_number_that_would_lose_digits_is_refused() {
    let echo = Tool::from_fn("big", "echo", json!({}), |arguments, _| Ok(arguments));
    let registry = Builder::default().tools([echo]).build().unwrap();
    let error = call(&registry, "echo", r#"{"n": [99999999999999999999]}"#);
    assert!(error.ends_with("too large to pass on exactly"), "{error}");
    for exact in [
        r#"{"n": 18446744073709551615}"#,
        r#"{"n": 1e30}"#,
        r#"{"n": "99999999999999999999"}"#,
    ] {
        let result = at_once(registry.call("echo", exact));
        assert!(!result.is_error, "{exact}");
    }
}

#[test]
fn repair_leaves_alone_what_an_outside_server_may_well_take() {
    let digits = json!({"type": "string", "pattern": r"^\p{N}+$"});
    for (schema, sent) in [
        (json!({"type": "string", "nullable": true}), json!(null)),
        (json!({"type": "string", "pattern": "^(?!x).*$"}), json!("")),
        (
            json!({"anyOf": [digits, {"type": "integer"}]}),
            json!("123"),
        ),
    ] {
        let tool = outside_echo(json!({"properties": {"v": schema}}));
        let arguments = json!({"v": sent});
        assert_eq!(answer(tool, arguments.clone()), arguments.to_string());
    }
}
