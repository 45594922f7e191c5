//! The validator against the official JSON Schema test suite, draft 2020-12.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use toolbind_registry::schema::{Validator, list};
use toolbind_testbed::outside::shared;

/// What the validator does not do. The manual lists the same.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    DynamicRef,
    Unevaluated,
    /// A `$ref` to a URI or an anchor, or one below a subschema's own `$id`.
    RefByUri,
    UnicodeClass,
    Vocabulary,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Error {
    AcceptsInvalid,
    RefusesValid,
}

/// The first gap that a schema runs into.
fn gap_in(schema: &Value) -> Option<Gap> {
    let text = schema.to_string();
    let refs = text.matches(r#""$ref":""#).count();
    let pointers =
        text.matches(r##""$ref":"#/"##).count() + text.matches(r##""$ref":"#""##).count();
    let dialect = schema["$schema"].as_str();
    if text.contains("$dynamicRef") {
        Some(Gap::DynamicRef)
    } else if text.contains(r#""unevaluated"#) {
        Some(Gap::Unevaluated)
    } else if refs > pointers {
        Some(Gap::RefByUri)
    } else if text.contains(r"\p{") {
        Some(Gap::UnicodeClass)
    } else if dialect.is_some_and(|uri| !uri.starts_with("https://json-schema.org/")) {
        Some(Gap::Vocabulary)
    } else {
        None
    }
}

/// The suite's groups of cases. Each has a `schema`, and `tests` with `data` and `valid`.
fn groups() -> Vec<Value> {
    let mut groups = Vec::new();
    for entry in fs::read_dir(shared("corpus/json-schema")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "json") {
            let text = fs::read_to_string(path).unwrap();
            groups.extend(serde_json::from_str::<Vec<Value>>(&text).unwrap());
        }
    }
    groups
}

#[test]
#[ignore = "needs the corpus"]
fn every_difference_from_the_suite_is_a_listed_gap() {
    let mut cases = 0;
    let mut differences = BTreeMap::new();
    for group in groups() {
        let validator = Validator::new(group["schema"].clone());
        for case in list(&group, "tests") {
            cases += 1;
            let error = match (validator.validate(&case["data"]), case["valid"] == true) {
                (Ok(()), false) => Error::AcceptsInvalid,
                (Err(_), true) => Error::RefusesValid,
                _ => continue,
            };
            let Some(gap) = gap_in(&group["schema"]) else {
                panic!(
                    "{error:?}: {}: {}",
                    group["description"], case["description"]
                );
            };
            *differences.entry((gap, error)).or_insert(0) += 1;
        }
    }
    assert_eq!(cases, 1299);
    let listed = BTreeMap::from([
        ((Gap::DynamicRef, Error::AcceptsInvalid), 15),
        ((Gap::Unevaluated, Error::AcceptsInvalid), 73),
        ((Gap::Unevaluated, Error::RefusesValid), 1),
        ((Gap::RefByUri, Error::AcceptsInvalid), 46),
        ((Gap::UnicodeClass, Error::RefusesValid), 2),
        ((Gap::Vocabulary, Error::RefusesValid), 1),
    ]);
    assert_eq!(differences, listed);
}
