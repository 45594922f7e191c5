//! Any schema, however malformed, exports within the rules or is reported.

use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_assert, prop_assert_eq, prop_oneof, proptest};
use proptest::sample::select;
use serde_json::{Value, json};
use toolbind::models::Strictness::{Plain, Strict};
use toolbind::models::{Export, Format};
use toolbind_testbed::seeded;

use crate::{echo, rules};

/// One of these words. Two spaces in a row stand for the empty word.
fn words(words: &'static str) -> impl Strategy<Value = String> + Clone {
    select(words.split(' ').map(String::from).collect::<Vec<_>>())
}

fn property_name() -> impl Strategy<Value = String> + Clone {
    words("a b  uids[] 1st type 名前 a.b")
}

/// A value that is right for some keywords, and wrong for most.
fn loose_value() -> impl Strategy<Value = Value> + Clone {
    select(vec![
        json!(null),
        json!(true),
        json!(false),
        json!(0),
        json!(-1),
        json!(2.5),
        json!(""),
        json!("uri"),
        json!("(?=a)"),
        json!([]),
        json!({}),
        json!([1, "a", null]),
        json!([{}]),
    ])
}

/// A keyword, and a value that holds no generated schema.
fn flat_entry() -> impl Strategy<Value = (String, Value)> + Clone {
    let kind = words("string number integer boolean object array null dict any");
    let required = vec(property_name(), 0..3);
    let target = words("# #/$defs/a #/$defs/b #/properties/a");
    let keyword = words(
        "type enum const default examples format pattern minimum exclusiveMinimum multipleOf \
         minItems maxLength uniqueItems nullable description required properties items anyOf \
         oneOf allOf additionalProperties $ref not",
    );
    prop_oneof![
        3 => kind.clone().prop_map(|kind| ("type".into(), json!(kind))),
        1 => vec(kind, 0..4).prop_map(|kinds| ("type".into(), json!(kinds))),
        1 => required.prop_map(|names| ("required".into(), json!(names))),
        1 => target.prop_map(|target| ("$ref".into(), json!(target))),
        3 => (keyword, loose_value()),
    ]
}

fn schema() -> impl Strategy<Value = Value> + Clone {
    let flat_schema = vec(flat_entry(), 0..3).prop_map(Value::from_iter);
    let leaf = prop_oneof![1 => loose_value(), 9 => flat_schema];
    leaf.prop_recursive(4, 32, 3, |inner| {
        let properties = vec((property_name(), inner.clone()), 0..4).prop_map(Value::from_iter);
        let list = vec(inner.clone(), 0..3).prop_map(Value::from);
        let entry = prop_oneof![
            flat_entry(),
            (Just("properties".into()), properties),
            (words("anyOf oneOf allOf prefixItems items"), list),
            (words("items additionalProperties"), inner),
        ];
        vec(entry, 1..4).prop_map(Value::from_iter)
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_schema_exports_within_the_rules_or_is_reported(a in schema(), b in schema()) {
        let wrapped = json!({"properties": {"a": a}, "$defs": {"a": a, "b": b}});
        for (schema, is_repairable) in [(wrapped, true), (b, false)] {
            let tool = echo("t", schema);
            for format in [Format::Anthropic, Format::OpenAi, Format::Gemini] {
                for strictness in [Plain, Strict] {
                    let export = Export::new([&tool], format, strictness);
                    let errors = export.diagnostics.iter().filter(|it| it.is_error()).count();
                    let checked = rules::check(format, &export.definitions);
                    prop_assert_eq!(checked.len() + errors, 1);
                    prop_assert!(errors == 0 || !is_repairable);
                }
            }
        }
    }
}
