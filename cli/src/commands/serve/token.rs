//! The bearer token that `serve --http` demands.

use std::net::SocketAddr;
use std::path::Path;

use toolbind::host::Folders;
use toolbind::server::Http;

use crate::failure::Failure;
use crate::terminal::note;

const VARIABLE: &str = "TOOLBIND_TOKEN";

pub(super) fn authenticate(
    http: Http,
    address: SocketAddr,
    no_auth: bool,
    folders: &Folders,
) -> Result<Http, Failure> {
    match given_token()? {
        Some(token) => {
            if no_auth {
                note("note: TOOLBIND_TOKEN is set, so clients must send it despite `--no-auth`");
            }
            Ok(http.token(&token))
        }
        None if !address.ip().is_loopback() => Err(Failure::Message(format!(
            "{address} is not loopback, so it needs a bearer token: set TOOLBIND_TOKEN"
        ))),
        None if no_auth => Ok(http.no_auth()),
        None => {
            let file = folders.data.join("http-token");
            let token = stored_token(&file)?;
            note(format!(
                "clients must send the bearer token in {}",
                file.display()
            ));
            Ok(http.token(&token))
        }
    }
}

/// An empty one is most likely a variable that a script failed to fill.
fn given_token() -> Result<Option<String>, Failure> {
    let Some(value) = std::env::var_os(VARIABLE) else {
        return Ok(None);
    };
    match value.to_str().map(str::trim) {
        Some("") => Err(Failure::message(
            "TOOLBIND_TOKEN is empty; set a token, or unset it to have one made",
        )),
        Some(token) if token.is_ascii() => Ok(Some(token.into())),
        _ => Err(Failure::message(
            "TOOLBIND_TOKEN must be ASCII, since it travels in a header",
        )),
    }
}

/// It is made once, so that clients need not be set up again after a restart.
fn stored_token(file: &Path) -> Result<String, Failure> {
    let token = toolbind_files::read_or_create(file, toolbind_server::random_id)?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
        return Err(Failure::Message(format!(
            "other users can reach the token in {}; delete it, and a new one is made",
            file.display()
        )));
    }
    Ok(token.trim().into())
}
