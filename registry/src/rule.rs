//! A written rule.

use std::fmt;
use std::path::PathBuf;

use crate::text::{QUOTES, quoted};

const MAX_CUTS: usize = 4;

/// What a rule does to a call. The greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Run it.
    Allow,
    /// Run it if the user agrees.
    Ask,
    /// Refuse it.
    Deny,
}

impl Effect {
    /// Its key in a config's `permissions`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A rule such as `deny mcp__git__*` or `ask git/push(branch:main)`.
///
/// ```
/// use toolbind::{Effect, Registry, Rule, link};
///
/// let rules = [Rule::new(Effect::Deny, "mcp__date__*")];
/// let registry = Registry::builder(link![date]).rules(rules).build()?;
/// assert!(registry.catalog().tools().is_empty());
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// What it does.
    pub effect: Effect,
    /// Which calls it covers.
    pub pattern: String,
    /// The config or the skill that holds it.
    pub file: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) struct Cut<'a> {
    pub(crate) reference: &'a str,
    /// What follows the `(`.
    pub(crate) condition: Option<&'a str>,
}

impl Rule {
    /// Makes a rule.
    pub fn new(effect: Effect, pattern: &str) -> Self {
        Self {
            effect,
            pattern: pattern.into(),
            file: None,
        }
    }

    /// Names the file that holds the rule, for messages.
    pub fn in_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.file = Some(file.into());
        self
    }

    /// The part before any parenthesis.
    #[doc(hidden)]
    pub fn reference(&self) -> &str {
        match self.pattern.split_once('(') {
            Some((reference, _)) => reference.trim(),
            None => self.pattern.trim(),
        }
    }

    /// Each way to read it as a reference and a condition, the usual one first.
    /// A name may hold a parenthesis too.
    pub(crate) fn cuts(&self) -> Vec<Cut<'_>> {
        let pattern = self.pattern.trim();
        let mut cuts = Vec::new();
        for (index, _) in pattern.match_indices('(').take(MAX_CUTS) {
            let rest = pattern[index + 1..].trim_end_matches(QUOTES).trim();
            cuts.push(Cut {
                reference: pattern[..index].trim(),
                // `(*)` narrows nothing.
                condition: (rest != "*)").then_some(rest),
            });
        }
        cuts.push(Cut {
            reference: pattern,
            condition: None,
        });
        cuts
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} rule {}", self.effect, quoted(&self.pattern))
    }
}
