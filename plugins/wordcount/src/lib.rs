//! Measures text, and brings the `text-report` skill.

toolbind::plugin!(server = "wordcount");
toolbind::skill!("skills/text-report/SKILL.md");

/// Count words, lines, and characters in a piece of text.
#[toolbind::tool(read_only)]
fn word_count(
    /// The text to measure.
    text: &str,
) -> String {
    // Words and lines end where Python's `split` and `splitlines` end them.
    let is_space =
        |character: char| character.is_whitespace() || ('\x1c'..='\x1f').contains(&character);
    let is_break = |character| matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let words = text.split(is_space).filter(|word| !word.is_empty()).count();
    let lines = text.split_terminator(is_break).count() - text.matches("\r\n").count();
    format!(
        "words: {words}\nlines: {lines}\nchars: {}",
        text.chars().count()
    )
}
