//! Notes, warnings and errors, on stderr.

use std::fmt::Display;
use std::io::{self, Write};

use toolbind::Diagnostic;

use super::style::{RED, harmless, paint, painted};
use crate::failure::Failure;

pub(crate) fn note(message: impl Display) {
    // There is nowhere to report that stderr is closed.
    let _ = writeln!(io::stderr(), "{message}");
}

pub(crate) fn diagnose(diagnostic: &Diagnostic) {
    note(painted(diagnostic, &io::stderr()));
}

pub(crate) fn diagnose_all<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    for diagnostic in diagnostics {
        diagnose(diagnostic);
    }
}

pub(crate) fn report_failure(failure: &Failure) {
    let label = paint("error:", RED, &io::stderr());
    match failure {
        Failure::Message(message) => note(format!("{label} {}", harmless(message))),
        Failure::Usage(message) => note(format!("{label} {message}")),
        Failure::Diagnostic(diagnostic) => diagnose(diagnostic),
        Failure::Reported | Failure::ClosedPipe => {}
    }
}

/// What the user types to run this program. One that embeds these commands has a name of its own.
pub(crate) fn program_name() -> String {
    let program = std::env::current_exe().unwrap_or_default();
    program
        .file_stem()
        .unwrap_or("toolbind".as_ref())
        .to_string_lossy()
        .into()
}
