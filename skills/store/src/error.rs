//! Why a skill cannot be used.

use std::io;

use toolbind_registry::text::{did_you_mean, quoted, quoted_list};
use toolbind_registry::{Code, Diagnostic};

/// Why a skill, or one of its files, cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SkillError {
    /// No skill has that name.
    #[error("unknown skill {}{}", quoted(.name), did_you_mean(.nearest))]
    Unknown {
        /// The name as it was given.
        name: String,
        /// The names that come nearest.
        nearest: Vec<String>,
    },
    /// Several skills have that short name.
    #[error("{} is ambiguous; use one of {}", quoted(.name), quoted_list(.candidates))]
    Ambiguous {
        /// The name as it was given.
        name: String,
        /// Their full names.
        candidates: Vec<String>,
    },
    /// Something in the skill's `requires` is missing.
    #[error(
        "the skill {} is blocked: it requires {}, which is not available",
        quoted(.skill),
        quoted_list(.unmet)
    )]
    Blocked {
        /// The skill's name.
        skill: String,
        /// The entries that nothing meets.
        unmet: Vec<String>,
    },
    /// The text would be too large with its arguments filled in.
    #[error("with these arguments the skill {} is over the limit of 16 MiB", quoted(.skill))]
    TooLarge {
        /// The skill's name.
        skill: String,
    },
    /// A bundled file cannot be read.
    #[error("cannot read {} of the skill {}: {source}", quoted(.path), quoted(.skill))]
    File {
        /// The skill's name.
        skill: String,
        /// The path as it was given.
        path: String,
        /// The cause. A file that is hidden or outside the skill is `NotFound`.
        source: io::Error,
    },
}

impl From<SkillError> for Diagnostic {
    fn from(error: SkillError) -> Self {
        Self::error(Code::UnusableSkill, error)
    }
}
