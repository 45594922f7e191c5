//! One type for everything that can be wrong with a skill, a config or a schema.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::text::one_line;

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something does not work.
    Error,
    /// Something deserves a look.
    Warning,
}

/// A problem, with its place. It displays as rustc's messages do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// The kind of problem, such as `missing-tool`.
    pub code: &'static str,
    /// What is wrong, and what to do.
    pub message: String,
    /// The file, if there is one.
    #[serde(serialize_with = "lossy")]
    pub file: Option<PathBuf>,
    /// The line, counted from 1.
    pub line: Option<usize>,
    #[serde(skip)]
    excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    before: String,
    marked: String,
    after: String,
}

fn lossy<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref()
        .map(Path::to_string_lossy)
        .serialize(serializer)
}

impl Diagnostic {
    /// Something that does not work.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            file: None,
            line: None,
            excerpt: None,
        }
    }

    /// Something that deserves a look.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, message)
        }
    }

    /// Names the file.
    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self {
            file: Some(file.into()),
            ..self
        }
    }

    /// Points at these bytes of the file's text.
    pub fn at(self, source: &str, span: Range<usize>) -> Self {
        const REACH: usize = 60;
        let Some((head, tail)) = source.split_at_checked(span.start) else {
            return self;
        };
        let tail = tail.lines().next().unwrap_or_default();
        let (marked, after) = tail.split_at_checked(span.len()).unwrap_or((tail, ""));
        let before = head.rsplit('\n').next().unwrap_or_default();
        let from = before
            .char_indices()
            .rev()
            .nth(REACH)
            .map_or(0, |(index, _)| index);
        let shown = |text: &str| {
            one_line(
                &text
                    .replace('\t', " ")
                    .chars()
                    .take(2 * REACH)
                    .collect::<String>(),
            )
        };
        let excerpt = Excerpt {
            before: shown(&before[from..]),
            marked: shown(marked),
            after: shown(after),
        };
        Self {
            line: Some(head.matches('\n').count() + 1),
            excerpt: Some(excerpt.into()),
            ..self
        }
    }

    /// Whether this is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.is_error() { "error" } else { "warning" };
        let message: Vec<_> = self.message.lines().map(one_line).collect();
        write!(f, "{severity}[{}]: {}", self.code, message.join("\n    "))?;
        let Some(file) = &self.file else {
            return Ok(());
        };
        let number = self.line.map(|line| line.to_string()).unwrap_or_default();
        let gutter = " ".repeat(number.len().max(1));
        write!(f, "\n{gutter}--> {}", one_line(&file.to_string_lossy()))?;
        if self.line.is_some() {
            write!(f, ":{number}")?;
        }
        if let Some(Excerpt {
            before,
            marked,
            after,
        }) = self.excerpt.as_deref()
        {
            let (indent, carets) = (
                " ".repeat(before.chars().count()),
                "^".repeat(marked.chars().count()),
            );
            write!(
                f,
                "\n{gutter} |\n{number} | {before}{marked}{after}\n{gutter} | {indent}{carets}"
            )?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}
