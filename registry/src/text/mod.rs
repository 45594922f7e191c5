//! Work on text and names that all of toolbind's crates share.

mod display;
mod glob;
mod hash;
mod similar;

pub use display::{is_control, one_line, quoted, quoted_list, shortened, underscored};
pub use glob::glob_matches;
pub(crate) use hash::fnv1a;
pub use hash::{hex, short_hash};
pub(crate) use similar::best_three;
pub use similar::{MAX_EDITS, did_you_mean, distance, nearest, suggestion};
