//! Decides what each config and each entry may do.
//!
//! What the user wrote or named is trusted. A project's files came with a
//! `git clone`: they may restrict at once, but start or permit something only
//! after the user has approved it.

mod admission;
mod approvals;
mod check_targets;
mod links;
mod project;

pub(crate) use admission::admit;
pub use admission::{Admission, PlannedServer};
pub use approvals::Approvals;
pub(crate) use approvals::approvals_file;
pub use check_targets::point_check_at;
pub use links::check_write;
pub(crate) use project::{aliases, check_lock_file, only_restrictions, read_config};
