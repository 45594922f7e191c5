//! `plugin login`.

use toolbind::Host;
use toolbind::text::quoted;

use crate::commands::left_out::note_unapproved;
use crate::failure::Failure;
use crate::terminal::{harmless, note};

pub(crate) async fn login(host: &Host, name: &str) -> Result<(), Failure> {
    note_unapproved(host);
    host.bridge().login(name, ask_to_visit).await?;
    host.bridge().connect(name).await?;
    note(format!("signed in to {}", quoted(name)));
    Ok(())
}

fn ask_to_visit(url: &str) {
    let url = harmless(url);
    note(format!(
        "Open this address in a browser to sign in:\n\n{url}\n"
    ));
}
