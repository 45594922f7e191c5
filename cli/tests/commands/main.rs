//! The `tool`, `skill` and `check` commands, run as a user runs them.
#![cfg(all(feature = "date", feature = "wordcount", not(feature = "myplugin")))]

mod new;
mod skills;
mod tools;
mod usage;
