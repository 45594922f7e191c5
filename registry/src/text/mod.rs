//! Work on text and names that all of toolbind's crates share.

mod display;
mod glob;
mod hash;
mod hosts;
mod loose;
mod similar;

pub use display::{is_control, one_line, quoted, quoted_list, shortened, underscored};
pub use glob::glob_matches;
pub(crate) use hash::fnv1a;
pub use hash::{hex, short_hash};
pub use hosts::{host_address, is_loopback};
pub(crate) use loose::{QUOTES, is_loosely, loose_start, loose_value};
pub use loose::{loose_key, loose_name};
pub(crate) use similar::best_three;
pub use similar::{MAX_EDITS, did_you_mean, distance, nearest, suggestion};
