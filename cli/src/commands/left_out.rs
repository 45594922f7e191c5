//! Tells the user which servers and tools a command had to do without.

use toolbind::host::Admission;
use toolbind::text::quoted;
use toolbind::{Diagnostic, Host, Severity};

use crate::terminal::{diagnose, note};

/// The command goes on with the other servers, so these are only warnings.
pub(super) fn warn_of_left_out(host: &Host, failed_servers: Vec<Diagnostic>) {
    let mut problems = failed_servers;
    for server in host.bridge().list() {
        problems.extend(server.diagnostics);
    }
    for mut problem in problems {
        problem.severity = Severity::Warning;
        diagnose(&problem);
    }
    note_unapproved(host);
}

pub(super) fn note_unapproved(host: &Host) {
    for server in host.plan().servers_that_are(Admission::Unapproved) {
        note(format!(
            "note: the project's server {} is off until you run `toolbind plugin approve` for it",
            quoted(&server.name)
        ));
    }
}
