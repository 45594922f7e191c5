//! The state of one conversion, and what can come of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use toolbind_registry::text::short_hash;

use super::dialect::{Cost, Dialect};

const MAX_KEY_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Converted {
    pub(crate) schema: Value,
    /// From each exported key to the original.
    pub(crate) renamed: BTreeMap<String, String>,
    /// What had to be made up or cut.
    pub(crate) changes: BTreeSet<&'static str>,
    pub(crate) cost: Cost,
}

/// Why a schema does not fit a dialect. All but the first two are strict mode's.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ConvertError {
    #[error("its schema is not a JSON object")]
    NotASchema,
    #[error("its schema has the type {0}, not \"object\"")]
    WrongRootType(Value),
    /// It would need this change.
    #[error("{0}")]
    Inexact(&'static str),
    #[error("it nests too deeply")]
    TooDeep,
    #[error("it takes a value of any type")]
    TakesAnyValue,
    #[error("it takes a map with free keys")]
    TakesMap,
    #[error("it has more than {0}")]
    OverToolLimit(String),
    #[error("one request may have only {0}")]
    OverRequestLimit(String),
}

pub(super) type Result<T> = std::result::Result<T, ConvertError>;

pub(super) struct Walker<'a> {
    pub(super) root: &'a Value,
    pub(super) dialect: &'a Dialect,
    /// The definitions that are being inlined. Meeting one again is a cycle.
    pub(super) open_definitions: Vec<&'a Value>,
    /// Unions nest in the output, but providers do not count them as levels.
    pub(super) open_unions: usize,
    /// How much inlining and copying have added.
    pub(super) added_bytes: usize,
    pub(super) out: Converted,
}

impl<'a> Walker<'a> {
    pub(super) fn new(root: &'a Value, dialect: &'a Dialect) -> Self {
        Self {
            root,
            dialect,
            open_definitions: vec![root],
            open_unions: 0,
            added_bytes: 0,
            out: Converted::default(),
        }
    }

    /// Notes a loss of exactness, which strict mode cannot have.
    pub(super) fn loosen(&mut self, change: &'static str) -> Result<()> {
        if self.dialect.is_strict() {
            return Err(ConvertError::Inexact(change));
        }
        self.out.changes.insert(change);
        Ok(())
    }

    /// A property's name as the dialect takes it. A changed one carries a
    /// hash, so that it means one thing in the whole tool.
    pub(super) fn exported_key(&mut self, name: &str) -> String {
        let Some(marks) = self.dialect.key_marks else {
            return name.into();
        };
        let is_legal = |character: char| {
            character.is_ascii_alphanumeric() || character == '_' || marks.contains(character)
        };
        // A dialect without marks wants an identifier.
        let starts_badly =
            marks.is_empty() && name.starts_with(|first: char| first.is_ascii_digit());
        if (1..=MAX_KEY_BYTES).contains(&name.len()) && name.chars().all(is_legal) && !starts_badly
        {
            return name.into();
        }
        let mut stem = name.replace(|character| !is_legal(character), "_");
        // Leaves room for the hash and two underscores.
        stem.truncate(MAX_KEY_BYTES - 8);
        let prefix = if starts_badly { "_" } else { "" };
        let key = format!(
            "{prefix}{}_{}",
            stem.trim_end_matches('_'),
            short_hash(name)
        );
        self.out.renamed.insert(key.clone(), name.into());
        key
    }
}
