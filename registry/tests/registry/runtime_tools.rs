//! Tools made from a closure and a schema.

use serde_json::{Value, json};
use toolbind::{Builder, Tool};

use crate::calling::{at_once, call, shown, stub};

fn echo(schema: Value) -> Tool {
    Tool::new("own", "echo", schema, |arguments, _| async move {
        Ok(arguments.to_string())
    })
}

fn answer(tool: Tool, arguments: Value) -> String {
    let registry = Builder::default()
        .tools([tool])
        .allow("own/echo")
        .build()
        .unwrap();
    call(&registry, "echo", &arguments.to_string())
}

#[test]
fn arguments_are_repaired_and_checked_against_the_given_schema() {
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
            json!({"contains": {"const": 1}, "minContains": 0}),
            json!([2]),
            r#"{"v":[2]}"#,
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
        let root = json!({"properties": {"v": schema}, "$defs": {"flag": {"type": "boolean"}}});
        let answer = answer(echo(root), json!({"v": sent}));
        assert!(answer.ends_with(expected), "{schema}: {answer}");
    }
}

#[test]
fn an_outside_tools_arguments_are_repaired_but_left_to_its_server_to_judge() {
    let schema = json!({"properties": {"n": {"type": "integer", "maximum": 1}}, "required": ["m"]});
    assert_eq!(
        answer(echo(schema).outside(<_>::default()), json!({"n": "5"})),
        r#"{"n":5}"#
    );
}

/// If a pass over the items cost one step, this would take minutes, and the suite would hang.
#[test]
fn a_schema_that_multiplies_work_gives_up_and_changes_no_argument() {
    let twice =
        |level: u32| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", level + 1)}); 2]});
    let levels: Value = (0..60)
        .map(|level| (level.to_string(), twice(level)))
        .collect();
    let schema = json!({"properties": {"a": {"$ref": "#/$defs/0"}, "b": {}}, "$defs": levels});
    let sent = json!({"a": vec![0; 5000], "b": null});
    assert_eq!(
        answer(echo(schema.clone()).outside(<_>::default()), sent.clone()),
        sent.to_string()
    );
    assert!(answer(echo(schema), sent).ends_with("too many steps to check"));
}

#[test]
fn a_wide_union_gives_a_short_error() {
    let inner = json!({"anyOf": vec![json!({"enum": ["x".repeat(700)]}); 20]});
    let answer = answer(
        echo(json!({"properties": {"v": {"anyOf": vec![inner; 20]}}})),
        json!({"v": 1}),
    );
    assert!(
        answer.ends_with("…, got 1") && answer.len() < 1500,
        "{answer}"
    );
}

#[test]
fn an_empty_schema_becomes_an_object_with_properties() {
    for schema in [
        json!({}),
        json!(true),
        json!(null),
        json!({"type": "object"}),
    ] {
        assert_eq!(
            *echo(schema).input_schema(),
            json!({"type": "object", "properties": {}})
        );
    }
}

#[test]
fn a_change_makes_a_new_snapshot_and_leaves_the_old_one_whole() {
    let registry = Builder::default()
        .tools([stub("a", "x")])
        .deny("mcp__b__no")
        .build()
        .unwrap();
    let (before, old) = (registry.catalog(), registry.resolve("x").unwrap());
    assert_eq!(registry.add([stub("b", "yes"), stub("b", "no")]), []);
    registry.remove_server("a");
    at_once(before.replaced());
    assert!(before.resolve("x").is_ok() && before.resolve("yes").is_err());
    assert_eq!(format!("{registry:?}"), r#"[Tool("mcp-tool:b/yes")]"#);
    let gone = shown(at_once(registry.call_tool(&old, "", <_>::default())));
    assert_eq!(gone, "error: the tool `mcp__a__x` is no longer available");
}

#[test]
fn a_number_that_would_lose_digits_is_refused() {
    let echo = toolbind::Tool::from_fn("big", "echo", serde_json::json!({}), |arguments, _| {
        Ok(arguments)
    });
    let registry = toolbind::Builder::default().tools([echo]).build().unwrap();
    let call = |arguments| crate::calling::at_once(registry.call("echo", arguments));
    assert!(
        call(r#"{"n": [99999999999999999999]}"#)
            .text()
            .ends_with("too large to pass on exactly")
    );
    for exact in [
        r#"{"n": 18446744073709551615}"#,
        r#"{"n": 1e30}"#,
        r#"{"n": "99999999999999999999"}"#,
    ] {
        assert!(!call(exact).is_error, "{exact}");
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
        let tool = echo(json!({"properties": {"v": schema}})).outside(<_>::default());
        assert_eq!(
            answer(tool, json!({"v": sent})),
            json!({"v": sent}).to_string()
        );
    }
}
