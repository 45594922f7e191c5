//! Generates JSON as others write it: with any order of keys, repeated keys, odd
//! escapes, long numbers and blanks.

use proptest::prelude::*;

fn blank() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", "", "", " ", "\n  ", "\r\n", "\t"][..])
}

fn string() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "b",
        "é",
        "😀",
        " ",
        "{",
        "]",
        ",",
        ":",
        "NaN",
        r"\n",
        r#"\""#,
        r"\\",
        r"\/",
        r"\u0061",
        r"\ud83d\ude00",
        r"\\ud83d",
    ];
    let pieces = prop::collection::vec(prop::sample::select(Vec::from(pieces)), 0..3);
    pieces.prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

fn scalar() -> impl Strategy<Value = String> {
    prop_oneof![
        string(),
        "true|false|null",
        r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE]-?[0-9])?",
    ]
}

fn object_of(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let field = (blank(), string(), blank(), value);
    let field =
        field.prop_map(|(before, key, after, value)| format!("{before}{key}:{after}{value}"));
    let fields = (prop::collection::vec(field, 0..5), blank());
    fields.prop_map(|(fields, end)| format!("{{{}{end}}}", fields.join(",")))
}

/// Any value.
pub fn any_value() -> impl Strategy<Value = String> {
    scalar().prop_recursive(4, 40, 5, |inner| {
        let items = (prop::collection::vec(inner.clone(), 0..4), blank());
        let array = items.prop_map(|(items, gap)| format!("[{gap}{}]", items.join(",")));
        prop_oneof![array, object_of(inner)]
    })
}

/// Any object.
pub fn any_object() -> impl Strategy<Value = String> {
    object_of(any_value())
}
