//! A plugin: one server, with its tools and its skills.

toolbind::plugin!(server = "text");
toolbind::skill!("skills/editing/SKILL.md");

/// Count the words in a text.
#[toolbind::tool(read_only)]
fn word_count(
    /// The text to measure.
    text: &str,
) -> usize {
    text.split_whitespace().count()
}

#[test]
fn any_blank_separates_words() {
    assert_eq!(word_count("one  two\nthree"), 3);
}
