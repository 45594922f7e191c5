//! The line of a file that a diagnostic points at.

use crate::text::one_line;

/// About how many characters are shown before the marked ones.
const CHARS_BEFORE: usize = 60;
const MAX_PART_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Excerpt {
    before: String,
    marked: String,
    after: String,
}

impl Excerpt {
    /// Marks the first `length` bytes of `tail`, as far as they are on its line.
    pub(super) fn new(head: &str, tail: &str, length: usize) -> Self {
        let tail = tail.lines().next().unwrap_or_default();
        let (marked, after) = tail.split_at_checked(length).unwrap_or((tail, ""));
        let before = head.rsplit('\n').next().unwrap_or_default();
        let before = match before.char_indices().rev().nth(CHARS_BEFORE) {
            Some((start, _)) => &before[start..],
            None => before,
        };
        Self {
            before: printable(before),
            marked: printable(marked),
            after: printable(after),
        }
    }

    pub(super) fn text(&self) -> String {
        format!("{}{}{}", self.before, self.marked, self.after)
    }

    /// The line that goes under [`text`](Self::text).
    pub(super) fn carets(&self) -> String {
        " ".repeat(self.before.chars().count()) + &"^".repeat(self.marked.chars().count())
    }
}

fn printable(text: &str) -> String {
    let start: String = text.chars().take(MAX_PART_CHARS).collect();
    one_line(&start.replace('\t', " "))
}
