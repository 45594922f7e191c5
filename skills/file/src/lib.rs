//! Reads the text of a `SKILL.md`: its frontmatter, and the words that may name tools.
//!
//! The skill store and the `skill!` macro share this crate, so the build sees what the
//! program will. The macro parses the YAML, so a plugin's binary carries no YAML parser.
//! It is not a stable interface: depend on `toolbind`.

mod bundle;
mod entries;
#[cfg(feature = "yaml")]
mod frontmatter;
mod mentions;

pub use bundle::{MAX_DEPTH, MAX_FILES, bundled_files, bundled_path};
pub use entries::entries;
#[cfg(feature = "yaml")]
pub use frontmatter::{Frontmatter, parse, read};
pub use mentions::{Mention, Setting, is_explicit, mentions, open_fence, strip_explicit};

/// The largest `SKILL.md`, or bundled Markdown file that is searched for references.
pub const MAX_FILE_BYTES: usize = 1 << 20;
