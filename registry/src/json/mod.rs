//! JSON that someone else wrote, and that must reach its reader as it was.
//!
//! A `serde_json::Value` sorts keys, rounds numbers and takes many times the
//! size of its text. The features that would change this apply to a whole
//! program, so a library must not switch them on.

mod object;
mod overlay;
mod tokens;

pub use object::{Object, to_raw, write_on_one_line};
pub use overlay::{Overlaid, overlay};
pub use tokens::{compact, fields, indented, is_json, items, replace_texts, replace_tokens};
