//! What can go wrong with a file.

use std::error::Error;
use std::path::{Path, PathBuf};

use toolbind_registry::{Code, Diagnostic};

/// A file cannot be read, understood or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {}: {source}", .path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1, if the problem has one.
    pub line: Option<usize>,
    /// What was tried, such as `read`.
    verb: &'static str,
    source: Box<dyn Error + Send + Sync>,
}

impl FileError {
    #[doc(hidden)]
    pub fn new(
        path: &Path,
        verb: &'static str,
        cause: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        Self {
            path: path.into(),
            line: None,
            verb,
            source: cause.into(),
        }
    }

    #[doc(hidden)]
    pub fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }
}

/// It has no excerpt, since the line may hold a token.
impl From<FileError> for Diagnostic {
    fn from(error: FileError) -> Self {
        let mut diagnostic = Self::error(Code::BadFile, &error).in_file(error.path);
        diagnostic.line = error.line;
        diagnostic
    }
}
