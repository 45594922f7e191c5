//! Repair, bounds and the errors that a model reads.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use proptest::prelude::{
    Just, Strategy, any, prop, prop_assert, prop_assert_eq, prop_oneof, proptest,
};
use serde_json::{Value, json};
use toolbind::{Registry, data, tool};
use toolbind_testbed::seeded;

use crate::calling::{call, demo};

#[data]
#[serde(rename_all = "lowercase")]
enum Speed {
    Slow,
    Fast,
}

#[data]
struct Line {
    item: String,
    #[schemars(range(min = 1, max = 9))]
    count: Option<u32>,
}

#[data]
struct Point {
    x: i32,
    y: i32,
}

#[data]
#[serde(tag = "by")]
enum Payment {
    Card { number: u64 },
    Cash,
}

#[tool]
fn order(
    id: u32,
    note: Option<String>,
    rush: Option<bool>,
    speed: Option<Speed>,
    lines: Option<Vec<Line>>,
    at: Option<Point>,
    pay: Option<Payment>,
) -> String {
    let mut given = json!({
        "id": id, "note": note, "rush": rush, "speed": speed, "lines": lines, "at": at, "pay": pay,
    });
    let fields = given.as_object_mut().unwrap();
    fields.retain(|_, value| !value.is_null());
    given.sort_all_objects();
    given.to_string()
}

#[tool]
fn bounded(
    #[schemars(range(max = 5))]
    #[serde(alias = "n")]
    size: Option<i64>,
    #[schemars(length(min = 2, max = 3), regex(pattern = "^[a-zé]*$"))] code: Option<String>,
    #[schemars(length(max = 1), inner(range(min = 0.5)))] weights: Option<Vec<f64>>,
    #[schemars(extend("enum" = ["a", "b"]))] grade: Option<String>,
    address: Option<Ipv4Addr>,
    stock: Option<BTreeMap<String, u8>>,
) {
    drop((size, code, weights, grade, address, stock));
}

#[tool(name = "2-ways")]
fn conveniences(
    #[default("plain")] r#type: &str,
    #[default(3)]
    #[serde(rename = "maxDepth")]
    mut depth: u8,
    label: Option<&str>,
    #[serde(default)] tags: &[String],
) -> String {
    depth += 1;
    format!("{type} {depth} {label:?} {tags:?}")
}

#[tool]
fn r#move(#[serde(flatten)] to: Point, by: Option<i32>) -> i32 {
    to.x + to.y + by.unwrap_or(0)
}

/// A registry without a hook, where most arguments are parsed straight into their types, and one
/// with a hook, where all arguments go through repair and validation.
fn both_paths() -> [Registry; 2] {
    [demo(), demo().before(|_| Ok(()))].map(|builder| builder.build().unwrap())
}

/// The answer, which must be the same from both registries.
fn answer(registries: &[Registry; 2], tool: &str, arguments: &str) -> String {
    let direct = call(&registries[0], tool, arguments);
    let hooked = call(&registries[1], tool, arguments);
    assert_eq!(direct, hooked, "{arguments}");
    direct
}

#[test]
fn common_slips_are_repaired() {
    let registries = both_paths();
    for (sent, received) in [
        (r#"{"id":"1","rush":"true"}"#, r#"{"id":1,"rush":true}"#),
        (r#" {"id":1.0,"rush":"False"} "#, r#"{"id":1,"rush":false}"#),
        (r#"{"id":"1","note":"007"}"#, r#"{"id":1,"note":"007"}"#),
        (
            r#"{"id":"1","note":"","speed":"","rush":"","at":""}"#,
            r#"{"id":1,"note":""}"#,
        ),
        (r#"{"id":1,"note":null,"speed":null}"#, r#"{"id":1}"#),
        (r#""{\"id\":1}""#, r#"{"id":1}"#),
        (
            r#"{"id":1,"at":"{\"x\":\"-1\",\"y\":2}"}"#,
            r#"{"at":{"x":-1,"y":2},"id":1}"#,
        ),
        (
            r#"{"id":1,"lines":"[{\"item\":\"1\",\"count\":\"2\"}]"}"#,
            r#"{"id":1,"lines":[{"count":2,"item":"1"}]}"#,
        ),
        (
            r#"{"id":1,"pay":{"by":"Card","number":"18446744073709551615"}}"#,
            r#"{"id":1,"pay":{"by":"Card","number":18446744073709551615}}"#,
        ),
    ] {
        assert_eq!(answer(&registries, "order", sent), received, "{sent}");
    }
    for nothing in ["", " \n", "null", "{}", r#""""#] {
        assert_eq!(answer(&registries, "bounded", nothing), "done", "{nothing}");
    }
}

#[test]
fn anything_else_is_an_error_that_names_the_field_and_what_was_expected() {
    let order = [
        "{}",
        r#"{"id":1"#,
        "[1]",
        r#"{"id":"one","note":5}"#,
        r#"{"id":-1}"#,
        r#"{"id":1.5}"#,
        r#"{"id":""}"#,
        r#"{"id":4294967296}"#,
        r#"{"id":1,"ntoe":"x"}"#,
        r#"{"id":1,"speed":"warp"}"#,
        r#"{"id":1,"at":[1,2]}"#,
        r#"{"id":1,"lines":[{"item":"a"},{"item":"b","count":10,"size":1}]}"#,
        r#"{"id":1,"pay":{"by":"Card"}}"#,
        r#"{"id":1,"pay":{"by":"Cheque"}}"#,
    ];
    let bounded = [
        r#"{"size":6}"#,
        r#"{"n":6}"#,
        r#"{"\u0073ize":6}"#,
        r#"{"code":"é"}"#,
        r#"{"code":"AB"}"#,
        r#"{"weights":[0.1,1]}"#,
        r#"{"grade":"c"}"#,
        r#"{"address":"nowhere"}"#,
        r#"{"stock":{"nails":256}}"#,
    ];
    let registries = both_paths();
    let mut report = String::new();
    for (tool, cases) in [("order", &order[..]), ("bounded", &bounded)] {
        let heading = format!("error: invalid arguments for `mcp__demo__{tool}`:\n");
        for sent in cases {
            let error = answer(&registries, tool, sent);
            let details = error.strip_prefix(&heading).expect(sent);
            report += &format!("{sent}\n{details}\n\n");
        }
    }
    insta::assert_snapshot!(report);
}

#[test]
fn parameters_may_borrow_have_defaults_and_be_renamed_or_flattened() {
    let registries = both_paths();
    assert_eq!(answer(&registries, "2-ways", "{}"), "plain 4 None []");
    let all = r#"{"type":"t","maxDepth":0,"label":"l","tags":["a"]}"#;
    assert_eq!(answer(&registries, "2-ways", all), r#"t 1 Some("l") ["a"]"#);
    let sum = answer(&registries, "move", r#"{"x":1,"y":"2","by":3}"#);
    assert_eq!(sum, "6");
    let error = answer(&registries, "move", r#"{"x":1,"y":2,"z":3}"#);
    assert!(error.contains("`z`: unknown"), "{error}");
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-2..12).prop_map(Value::from),
        "|1|true|null|slow|Card|Cash|\\[\\]".prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("x|y|item|count|by|number|slow", inner), 0..3)
                .prop_map(Value::from_iter),
        ]
    })
}

/// The value, or a string that holds its JSON text.
fn quoted_if(is_quoted: bool, value: Value) -> Value {
    if is_quoted {
        Value::String(value.to_string())
    } else {
        value
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn quoting_any_values_changes_nothing(
        id: u32,
        note in "\\PC{0,5}|[0-9]{3}|null",
        rush: bool,
        x: i32,
        number: u64,
        quoted: [bool; 5],
    ) {
        let arguments = |quoted: [bool; 5]| {
            let point = json!({"x": quoted_if(quoted[3], json!(x)), "y": 0});
            json!({
                "id": quoted_if(quoted[0], json!(id)),
                "note": note,
                "rush": quoted_if(quoted[1], json!(rush)),
                "at": quoted_if(quoted[2], point),
                "pay": {"by": "Card", "number": quoted_if(quoted[4], json!(number))},
            })
        };
        let sent = arguments(quoted).to_string();
        let received: Value = answer(&both_paths(), "order", &sent).parse().unwrap();
        prop_assert_eq!(received, arguments([false; 5]));
    }

    #[test]
    fn a_hook_never_changes_which_arguments_are_accepted(
        fields in prop::collection::vec(("id|note|rush|speed|lines|at|pay", any_json()), 8)
    ) {
        let registries = both_paths();
        for (name, value) in fields {
            let arguments = Value::from_iter([("id", json!(1)), (&name, value)]);
            let text = answer(&registries, "order", &arguments.to_string());
            prop_assert!(!text.contains("panicked"));
        }
    }
}
