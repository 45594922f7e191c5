//! Measures text, and brings the `text-report` skill.

toolbind::plugin!(server = "wordcount");
toolbind::skill!("skills/text-report/SKILL.md");

/// Count words, lines, and characters in a piece of text.
#[toolbind::tool(read_only)]
fn word_count(
    /// The text to measure.
    text: &str,
) -> String {
    let words = text.split(is_space).filter(|word| !word.is_empty()).count();
    let lines = text.split_terminator(is_line_end).count() - text.matches("\r\n").count();
    let chars = text.chars().count();
    format!("words: {words}\nlines: {lines}\nchars: {chars}")
}

/// As in Python's `split`.
fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// As in Python's `splitlines`.
fn is_line_end(character: char) -> bool {
    matches!(
        character,
        '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}'
    )
}
