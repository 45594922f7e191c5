//! JSON that passes through as it was written, against `serde_json` as the judge of its meaning.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolbind_registry::json::{Object, compact, fields, indented, items, overlay, replace_texts};
use toolbind_testbed::written_json::{any_object, any_value};

fn value(json: &str) -> Value {
    json.parse().unwrap()
}

fn repeats_a_key(json: &str) -> bool {
    let parsed = value(json);
    let count = parsed.as_object().map_or(0, |object| object.len());
    let mut inner = fields(json).map(|(_, it)| it).chain(items(json));
    fields(json).count() != count || inner.any(repeats_a_key)
}

proptest! {
    #![proptest_config(toolbind_testbed::seeded(512))]

    #[test]
    fn an_overlay_means_its_value_whatever_was_written(
        written in any_value(),
        meant in any_value(),
    ) {
        for meant in [value(&written), value(&meant)] {
            let text = overlay(&written, &meant).text;
            prop_assert_eq!(value(&text), meant);
            prop_assert!(!repeats_a_key(&text) && !text.contains(['\n', '\r']), "{}", text);
        }
    }

    #[test]
    fn an_unchanged_value_keeps_its_order_and_digits(written in any_value()) {
        let has_odd_escape = written.contains(r"\/") || written.contains(r"\u");
        prop_assume!(!has_odd_escape && !repeats_a_key(&written));
        prop_assert_eq!(overlay(&written, &value(&written)).text, compact(&written));
    }

    #[test]
    fn an_object_is_written_on_one_line_with_its_meaning(written in any_object()) {
        let object = Object::parse(&written).unwrap();
        let nested = Object::default().with("k", &object);
        for text in [object.to_string(), nested.object("k").to_string()] {
            prop_assert_eq!(value(&text), value(&written));
            prop_assert!(!text.contains(['\n', '\r']));
        }
    }

    #[test]
    fn indenting_gives_what_serde_gives(written in any_value()) {
        let parsed = value(&written);
        prop_assert_eq!(indented(&parsed.to_string()), format!("{parsed:#}"));
    }
}

#[test]
fn a_value_that_was_taken_out_of_its_quotes_keeps_its_order_and_digits() {
    let written = r#"{"z": "{\"b\": 1.0000000000000000001, \"a\": 2}", "gone": null}"#;
    let overlaid = overlay(written, &json!({"z": {"a": 2, "b": 1.0}}));
    assert_eq!(overlaid.text, r#"{"z":{"b":1.0000000000000000001,"a":2}}"#);
    assert_eq!(overlaid.dropped, ["gone"]);
}

#[test]
fn only_values_are_replaced_and_each_knows_its_key() {
    let written = r#"{"k": "k", "list": ["k", {"k": "\u006b"}, "k"], "n": 1}"#;
    let replaced = replace_texts(written, |key, text| Some(format!("{key}={text}")));
    assert_eq!(
        replaced,
        r#"{"k": "k=k", "list": ["=k", {"k": "k=k"}, "=k"], "n": 1}"#
    );
}
