//! Loads skills written for any host, and binds the tool names in them to this program's tools.
//!
//! The author's text is never rewritten: a section is appended that maps each spelling to a
//! callable name. Depend on `toolbind`, which re-exports this crate as `toolbind::skills`.

mod arguments;
mod binding;
mod check;
mod disclosure;
#[cfg(feature = "folders")]
mod folders;
mod grant;
#[cfg(feature = "folders")]
mod plugin_folder;
mod references;
mod section;
mod skill;
mod spec;
mod store;

pub use arguments::Arguments;
pub use grant::Grant;
#[cfg(feature = "folders")]
pub use plugin_folder::{PluginFolder, PluginFormat};
#[doc(hidden)]
pub use skill::Embedded;
pub use skill::{Scope, Skill};
pub use store::{PreparedSkill, SkillError, SkillStore};
