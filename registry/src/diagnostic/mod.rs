//! One type for everything that can be wrong with a skill, a config or a schema.

mod code;
mod excerpt;

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

pub use self::code::Code;
use self::excerpt::Excerpt;
use crate::text::one_line;

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Something does not work.
    Error,
    /// Something deserves a look.
    Warning,
}

/// A finding, with its place. It displays as rustc's messages do.
///
/// Functions that fail have error types of their own. Each converts into a
/// diagnostic, so that one report can hold them all.
///
/// ```
/// use toolbind::{Code, Registry, link};
///
/// let registry = Registry::builder(link![wordcount]).deny("word_cuont").build()?;
/// let findings = registry.catalog().idle_rules();
/// assert_eq!(findings[0].code, Code::IdleRule);
/// assert!(findings[0].to_string().starts_with("warning[idle-rule]: the deny rule"));
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// The kind of problem.
    pub code: Code,
    /// What is wrong, and what to do.
    pub message: String,
    /// The file, if there is one.
    #[serde(serialize_with = "path_as_text")]
    pub file: Option<PathBuf>,
    /// The line, counted from 1.
    pub line: Option<usize>,
    #[serde(skip)]
    excerpt: Option<Box<Excerpt>>,
}

/// serde would refuse a path that is not UTF-8.
fn path_as_text<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    let text = path.as_deref().map(Path::to_string_lossy);
    text.serialize(serializer)
}

impl Diagnostic {
    /// Something that does not work.
    pub fn error(code: Code, message: impl fmt::Display) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message: message.to_string(),
            file: None,
            line: None,
            excerpt: None,
        }
    }

    /// Something that deserves a look.
    pub fn warning(code: Code, message: impl fmt::Display) -> Self {
        let mut warning = Self::error(code, message);
        warning.severity = Severity::Warning;
        warning
    }

    /// Names the file.
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.file = Some(file.into());
        self
    }

    /// Points at these bytes of the file's text.
    pub fn at(mut self, source: &str, span: Range<usize>) -> Self {
        if let Some((head, tail)) = source.split_at_checked(span.start) {
            self.line = Some(head.matches('\n').count() + 1);
            self.excerpt = Some(Box::new(Excerpt::new(head, tail, span.len())));
        }
        self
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
        if let Some(excerpt) = &self.excerpt {
            write!(f, "\n{gutter} |")?;
            write!(f, "\n{number} | {}", excerpt.text())?;
            write!(f, "\n{gutter} | {}", excerpt.carets())?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}
