//! Tells the operator of something that is left out.

use std::fmt::Display;
use std::io::{self, Write};

/// Writes to stderr, which hosts show in their logs. If that is closed, the
/// server must still go on.
pub(crate) fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}
