//! Follows Markdown's fenced code blocks, line by line.

/// Which fenced block, if any, the lines so far leave open.
#[derive(Debug, Default)]
pub struct Fences<'a> {
    /// The backticks or tildes that opened the present block.
    pub(crate) open: Option<&'a str>,
}

impl<'a> Fences<'a> {
    /// Whether the next line is inside a block.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Takes the next line, and says whether it opens or closes a block.
    pub fn take_line(&mut self, line: &'a str) -> bool {
        let line = line.trim();
        let Some(mark @ ('`' | '~')) = line.chars().next() else {
            return false;
        };
        let rest = line.trim_start_matches(mark);
        let marks = &line[..line.len() - rest.len()];
        match self.open {
            None if marks.len() >= 3 && !rest.contains('`') => self.open = Some(marks),
            Some(opening) if marks.starts_with(opening) && rest.is_empty() => self.open = None,
            _ => return false,
        }
        true
    }
}

/// The code fence that the text leaves open, if any.
pub fn open_fence(markdown: &str) -> Option<&str> {
    let mut fences = Fences::default();
    for line in markdown.lines() {
        fences.take_line(line);
    }
    fences.open
}
