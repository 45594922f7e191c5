//! `check`.

use toolbind::{Diagnostic, Host};

use super::export::stale_copies;
use crate::failure::Failure;
use crate::terminal::{Output, note, with_progress};

pub(super) async fn run(host: &Host, connect: bool, output: Output) -> Result<(), Failure> {
    let mut found = Vec::new();
    if connect {
        found = with_progress(host, host.connect_all()).await;
    }
    match host.skills() {
        Ok(skills) => {
            found.extend(host.check_with(&skills));
            found.extend(stale_copies(host, skills.exported_copies())?);
        }
        Err(error) => found.push(error.into()),
    }
    report(&found, output)
}

pub(super) fn report(found: &[Diagnostic], output: Output) -> Result<(), Failure> {
    let errors = found.iter().filter(|it| it.is_error()).count();
    let warnings = found.len() - errors;
    // Errors decide the exit code, even if the reader has closed the pipe.
    let printed = output.print_diagnostics(found);
    note(format!(
        "{}, {}",
        counted(errors, "error"),
        counted(warnings, "warning")
    ));
    if errors > 0 {
        return Err(Failure::Reported);
    }
    printed
}

fn counted(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}
