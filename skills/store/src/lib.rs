//! Loads skills written for any host, and binds the tool names in them to this
//! program's tools.
//!
//! The author's text is never rewritten: a section is appended that maps each
//! spelling to a callable name. Depend on `toolbind`, which re-exports this
//! crate's stable names in `toolbind::skills`.

mod arguments;
mod binding;
mod bundle;
mod check;
mod disclosure;
mod error;
#[cfg(feature = "folders")]
mod folders;
mod grant;
mod portable;
mod positions;
mod section;
mod section_text;
mod skill;
mod store;
mod words;

pub use arguments::Arguments;
pub use bundle::media_type;
pub use error::SkillError;
#[cfg(feature = "folders")]
pub use folders::{PluginSkills, STANDARD_ROOTS, is_hidden};
pub use grant::Grant;
pub use portable::{EXPORT_RECORD, MAIN_FILE, slug};
pub use skill::{Embedded, Scope, Skill};
pub use store::{PreparedSkill, SkillStore};
