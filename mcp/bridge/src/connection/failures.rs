//! Says why something went wrong, with the server's last words and without its secrets.

use std::error::Error;
use std::time::Duration;

use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError};
use toolbind_registry::text::{quoted, quoted_list, shortened};

use super::process::Process;
use crate::error::ServerFailure;
use crate::oauth::Tokens;
use crate::secrets::Secrets;

/// How long a process that has hung up gets to exit, so that its status is known.
const EXIT_WAIT: Duration = Duration::from_secs(2);
const MAX_CAUSE_CHARS: usize = 600;

/// What is known of the far end.
pub(super) struct Explainer {
    pub(super) server: String,
    pub(super) secrets: Secrets,
    pub(super) process: Option<Process>,
    pub(super) tokens: Option<Tokens>,
    /// The names of the variables that its process did not get.
    pub(super) withheld: Vec<String>,
}

impl Explainer {
    pub(super) fn new(server: &str, secrets: Secrets) -> Self {
        Self {
            server: server.into(),
            secrets,
            process: None,
            tokens: None,
            withheld: Vec::new(),
        }
    }

    /// All that a failure must not show.
    pub(super) fn all_secrets(&self) -> Secrets {
        let mut secrets = self.secrets.clone();
        if let Some(tokens) = &self.tokens {
            tokens.add_to(&mut secrets);
        }
        secrets
    }

    pub(super) fn explain(&self, what: &str) -> ServerFailure {
        let mut message = format!("the server {} {what}", quoted(&self.server));
        if let Some(status) = self.process.as_ref().and_then(Process::status) {
            message += &format!(" ({status})");
        }
        let end_of_log = self.process.as_ref().map(Process::end_of_log);
        let secrets = self.all_secrets();
        ServerFailure {
            message: secrets.redact(&message),
            for_operator: secrets.redact(&end_of_log.unwrap_or_default()),
        }
    }

    /// For a program that did not start, or has ended: it may lack a secret.
    pub(super) fn with_withheld(&self, mut failure: ServerFailure) -> ServerFailure {
        if self.process.is_some() && !self.withheld.is_empty() {
            failure.for_operator += &format!(
                "\nwithheld from it, since they look secret: {}; name those that it needs in its \
                 `env`, or set `inheritEnv`",
                quoted_list(&self.withheld)
            );
        }
        failure
    }

    /// Advice for a failed result that speaks of a variable which was withheld.
    pub(super) fn advice_on_withheld(&self, failure: &str) -> Option<String> {
        let name = self.withheld.iter().find(|name| failure.contains(*name))?;
        Some(format!(
            "toolbind withheld {} from the server {}; to pass it on, name it in that entry's `env`",
            quoted(name),
            quoted(&self.server)
        ))
    }

    /// Like [`explain`](Self::explain), with the most telling cause.
    pub(super) async fn diagnose(
        &self,
        what: &str,
        error: &(dyn Error + Send + Sync + 'static),
    ) -> ServerFailure {
        if let Some(tokens) = &self.tokens
            && let Some(challenge) = challenge(error)
        {
            tokens.remember_challenge(challenge);
            return self.explain(&format!(
                "refused our credentials; check its `headers`, or run `toolbind plugin login {}`",
                self.server
            ));
        }
        // An exit status and a log say more than a broken pipe does.
        if let Some(process) = &self.process
            && process.has_exited_within(EXIT_WAIT).await
        {
            return self.explain(what);
        }
        self.explain(&format!("{what}: {}", causes(error)))
    }

    pub(super) async fn stop_process(&self) {
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}

/// The error and its sources.
fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(unwrapped(error)), |error| (*error).source())
}

/// rmcp's wrappers name Rust types, and do not all give their source.
fn unwrapped<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    if let Some(ServiceError::TransportSend(sending)) = error.downcast_ref() {
        return &*sending.error;
    }
    match error.downcast_ref() {
        Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }) => {
            unwrapped(&**fallback)
        }
        Some(ClientInitializeError::TransportError { error, .. }) => &*error.error,
        _ => error,
    }
}

/// The `WWW-Authenticate` header, if the server wants other credentials.
fn challenge<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a str> {
    for cause in chain(error) {
        if let Some(missing) = cause.downcast_ref::<AuthRequiredError>() {
            return Some(&missing.www_authenticate_header);
        }
        if let Some(too_few) = cause.downcast_ref::<InsufficientScopeError>() {
            return Some(&too_few.www_authenticate_header);
        }
    }
    None
}

/// The error and its sources on one line, each only once.
pub(super) fn causes(error: &(dyn Error + 'static)) -> String {
    let mut text = String::new();
    for cause in chain(error).map(ToString::to_string) {
        if text.is_empty() {
            text = cause;
        } else if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    // A URL may carry a key.
    let without_urls = text.split(' ').map(|word| {
        if word.contains("://") {
            "(its URL)"
        } else {
            word
        }
    });
    shortened(&Vec::from_iter(without_urls).join(" "), MAX_CAUSE_CHARS)
}
