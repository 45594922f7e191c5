//! Any schema, however malformed, exports within the rules or is reported.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolbind::models::{Export, Format};

use crate::{echo, rules};

fn words(words: &'static str) -> impl Strategy<Value = String> + Clone {
    select(words.split(' ').map(String::from).collect::<Vec<_>>())
}

fn schema() -> impl Strategy<Value = Value> + Clone {
    let names = words("a b  uids[] 1st type 名前 a.b");
    let kinds = words("string number integer boolean object array null dict any");
    let loose = select(
        json!([
            null,
            true,
            false,
            0,
            -1,
            2.5,
            "",
            "uri",
            "(?=a)",
            [],
            {},
            [1, "a", null],
            [{}]
        ])
        .as_array()
        .unwrap()
        .clone(),
    );
    let keywords = words(
        "type enum const default examples format pattern minimum exclusiveMinimum multipleOf minItems maxLength \
         uniqueItems nullable description required properties items anyOf oneOf allOf additionalProperties $ref not",
    );
    let flat = prop_oneof![
        3 => kinds.clone().prop_map(|kind| ("type".into(), json!(kind))),
        1 => vec(kinds, 0..4).prop_map(|kinds| ("type".into(), json!(kinds))),
        1 => vec(names.clone(), 0..3).prop_map(|names| ("required".into(), json!(names))),
        1 => words("# #/$defs/a #/$defs/b #/properties/a").prop_map(|it| ("$ref".into(), json!(it))),
        3 => (keywords, loose.clone()),
    ];
    let leaf = prop_oneof![1 => loose, 9 => vec(flat.clone(), 0..3).prop_map(Value::from_iter)];
    leaf.prop_recursive(4, 32, 3, move |inner| {
        let entry = prop_oneof![
            flat.clone(),
            (
                Just("properties".into()),
                vec((names.clone(), inner.clone()), 0..4).prop_map(Value::from_iter)
            ),
            (
                words("anyOf oneOf allOf prefixItems items"),
                vec(inner.clone(), 0..3).prop_map(Value::from)
            ),
            (words("items additionalProperties"), inner),
        ];
        vec(entry, 1..4).prop_map(Value::from_iter)
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_schema_exports_within_the_rules_or_is_reported(a in schema(), b in schema()) {
        let wrapped = json!({"properties": {"a": a}, "$defs": {"a": a, "b": b}});
        for (schema, is_repairable) in [(wrapped, true), (b, false)] {
            let tool = echo("t", schema);
            for format in [Format::Anthropic, Format::OpenAi, Format::Gemini] {
                for strict in [false, true] {
                    let export = Export::new([&tool], format, strict);
                    let errors = export.diagnostics.iter().filter(|it| it.is_error()).count();
                    prop_assert_eq!(rules::check(format, &export.definitions).len() + errors, 1);
                    prop_assert!(errors == 0 || !is_repairable);
                }
            }
        }
    }
}
