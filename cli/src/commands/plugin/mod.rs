//! The `plugin` commands.

mod edit;
mod list;
mod login;
mod recipe;
mod remote_entries;

pub(super) use edit::edit;
pub(super) use list::list;
pub(super) use login::login;
