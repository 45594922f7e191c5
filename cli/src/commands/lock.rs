//! `lock`.

use toolbind::{Diagnostic, Host};

use super::left_out::note_unapproved;
use crate::failure::Failure;
use crate::terminal::{Output, diagnose_all, note, print, print_json, with_progress};

pub(super) async fn run(host: &Host, only_check: bool, output: Output) -> Result<(), Failure> {
    let found = if only_check {
        with_progress(host, host.check_lock()).await?
    } else {
        with_progress(host, host.lock()).await?
    };
    let (failures, changes): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.is_error());
    if output == Output::Json {
        print_json(&found)?;
    } else {
        diagnose_all(failures.iter().copied());
        print(&changes.iter().copied().map(line).collect::<String>())?;
    }
    note_unapproved(host);

    let is_out_of_date = only_check && !changes.is_empty();
    if is_out_of_date {
        note("the lock is out of date; review the changes, then run `toolbind lock`");
    } else if !changes.is_empty() {
        note("the changes are recorded");
    } else if !failures.is_empty() {
        note("the other servers have not changed");
    } else if host.bridge().list().is_empty() {
        note("there are no outside servers to lock");
    } else {
        note("nothing has changed");
    }
    if is_out_of_date || !failures.is_empty() {
        return Err(Failure::Reported);
    }
    Ok(())
}

fn line(change: &Diagnostic) -> String {
    let file = change.file.clone().unwrap_or_default();
    format!("{}: {}\n", file.display(), change.message)
}
