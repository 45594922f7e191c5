//! Reads the text of a `SKILL.md`: its frontmatter, and the words that may name tools.
//!
//! The skill store and the `skill!` macro share this crate, so the build sees
//! what the program will. The macro parses the YAML, so a plugin's binary
//! carries no YAML parser. It is not a stable interface: depend on `toolbind`.

mod bundle;
mod entries;
mod fences;
#[cfg(feature = "yaml")]
mod frontmatter;
mod mentions;
mod read;

pub use bundle::{MAX_DEPTH, MAX_FILES, bundled_files, bundled_path};
pub use entries::entries;
pub use fences::{Fences, open_fence};
#[cfg(feature = "yaml")]
pub use frontmatter::{Flaw, Frontmatter, LimitError, parse};
pub use mentions::{Mention, Surrounding, mentions};
pub use read::{MAX_FILE_BYTES, ReadError, read};
