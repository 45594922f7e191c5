//! The user at a terminal. Results go to stdout and all else to stderr, and no
//! one's text can steer the terminal.

mod messages;
mod output;
mod progress;
mod questions;
mod style;

pub(crate) use messages::{diagnose, diagnose_all, note, program_name, report_failure};
pub(crate) use output::{Output, print, print_json, print_table, summary};
pub(crate) use progress::with_progress;
pub(crate) use questions::Terminal;
pub(crate) use style::harmless;
