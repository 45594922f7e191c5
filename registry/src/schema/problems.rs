//! What is wrong with a value, and where in it.

use std::fmt;

use serde_json::Value;

use crate::text::{quoted, shortened};

const MAX_PROBLEMS: usize = 8;

/// Why a value does not fit a schema. It displays as a list, a problem a line.
#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    /// These are its first problems.
    #[error("{}", .0.join("\n"))]
    Invalid(Vec<String>),
    /// The check was given up.
    #[error("- the schema takes too many steps to check")]
    TooManySteps,
}

/// A place in a value, such as `lines[1].count`.
pub(super) enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Root => f.write_str("arguments"),
            Path::Field(Path::Root, name) => f.write_str(&shortened(name, 80)),
            Path::Field(parent, name) => write!(f, "{parent}.{}", shortened(name, 80)),
            Path::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Counts problems, and keeps the messages of the first few.
pub(super) struct Problems {
    pub(super) count: usize,
    pub(super) messages: Vec<String>,
    max_messages: usize,
}

impl Problems {
    pub(super) fn with_messages() -> Self {
        Self {
            max_messages: MAX_PROBLEMS,
            ..Self::without_messages()
        }
    }

    /// For a check of which only the verdict matters.
    pub(super) fn without_messages() -> Self {
        Self {
            count: 0,
            messages: Vec::new(),
            max_messages: 0,
        }
    }

    pub(super) fn add(&mut self, path: &Path, message: impl FnOnce() -> String) {
        self.count += 1;
        if self.messages.len() < self.max_messages {
            let place = quoted(&path.to_string());
            self.messages.push(format!("- {place}: {}", message()));
        }
    }

    pub(super) fn expected(&mut self, path: &Path, got: &Value, wanted: impl FnOnce() -> String) {
        self.add(path, || {
            format!(
                "expected {}, got {}",
                wanted(),
                shortened(&got.to_string(), 60)
            )
        });
    }
}
