//! `link!`, and the plugins that come with toolbind.

use serde_json::json;
use toolbind::{Registry, link};

use crate::calling::call;

#[test]
fn only_listed_plugins_are_registered_and_the_rest_are_reported() {
    let linked = link![
        wordcount,
        date,
        #[cfg(any())]
        myplugin
    ];
    let registry = Registry::builder(linked).without("date").build().unwrap();
    assert_eq!(
        format!("{registry:?}"),
        r#"[Tool("mcp-tool:wordcount/word_count")]"#
    );
    let unlisted: Vec<_> = linked
        .unlisted()
        .iter()
        .map(|plugin| plugin.server)
        .collect();
    assert_eq!(unlisted, ["myserver", "demo"]);
}

#[test]
fn a_tool_written_with_the_traits_has_a_whole_binding() {
    let registry = Registry::new(link![myplugin]).unwrap();
    let expected = json!({
        "server": "myserver",
        "raw_name": "do_something",
        "visible_name": "Do Something",
        "callable_name": "mcp__myserver__do_something",
        "capability_id": "mcp-tool:myserver/do_something",
        "package": "myplugin",
    });
    let tool = registry.resolve("do_something").unwrap();
    assert_eq!(json!(tool.binding()), expected);

    let answer = call(&registry, "do_something", r#"{"task":"it"}"#);
    assert_eq!(answer, "did it");
    let error = call(&registry, "do_something", r#"{"tsak":"it"}"#);
    assert!(error.contains("did you mean `task`?"), "{error}");
}

#[test]
fn word_count_counts_words_lines_and_characters() {
    let registry = Registry::new(link![wordcount]).unwrap();
    for (text, words, lines, chars) in [
        ("", 0, 0, 0),
        ("one two three", 3, 1, 13),
        ("é 天\r\nb\r\n", 3, 2, 8),
        ("a\rb\n\nc\u{2028}d\x1fe", 5, 5, 10),
    ] {
        let answer = call(&registry, "word_count", &json!({"text": text}).to_string());
        let expected = format!("words: {words}\nlines: {lines}\nchars: {chars}");
        assert_eq!(answer, expected, "{text:?}");
    }
}

#[test]
fn current_date_gives_the_time_in_utc() {
    let registry = Registry::new(link![date]).unwrap();
    let answer = call(&registry, "current_date", "");
    let shape = answer.replace(|it: char| it.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00 00:00:00 UTC");
}
