//! Says why something went wrong, with the server's last words and without its secrets.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolbind_files::Folders;
use toolbind_registry::json::Object;
use toolbind_registry::lock;
use toolbind_registry::text::{quoted, quoted_list};

use crate::error::ServerFailure;
use crate::oauth::Tokens;
use crate::secrets::Secrets;
use crate::transports::{Failure, Log, Process};

/// How long a process that has hung up gets to exit, so that its status is known.
const EXIT_WAIT: Duration = Duration::from_secs(2);

/// What is known of the far end.
pub(super) struct Explainer {
    pub(super) server: String,
    pub(super) secrets: Secrets,
    pub(super) log: Arc<Mutex<Log>>,
    pub(super) process: Option<Process>,
    pub(super) tokens: Option<Tokens>,
    /// The names of the variables that its process did not get.
    pub(super) withheld: Vec<String>,
}

impl Explainer {
    pub(super) fn new(server: &str, secrets: Secrets, folders: &Folders) -> Self {
        Self {
            server: server.into(),
            log: Arc::new(Mutex::new(Log::new(folders, server, secrets.clone()))),
            secrets,
            process: None,
            tokens: None,
            withheld: Vec::new(),
        }
    }

    /// All that a failure must not show.
    fn all_secrets(&self) -> Secrets {
        let mut secrets = self.secrets.clone();
        if let Some(tokens) = &self.tokens {
            tokens.add_to(&mut secrets);
        }
        secrets
    }

    /// A failed result, an error or a log message, without the secrets.
    pub(super) fn redacted(&self, message: Object) -> Object {
        self.all_secrets().redact_message(message)
    }

    pub(super) fn log_line(&self, line: &str) {
        if !line.is_empty() {
            let line = self.all_secrets().redact(line) + "\n";
            lock(&self.log).write(line.as_bytes());
        }
    }

    pub(super) fn explain(&self, what: &str) -> ServerFailure {
        let mut message = format!("the server {} {what}", quoted(&self.server));
        if let Some(status) = self.process.as_ref().and_then(Process::status) {
            message += &format!(" ({status})");
        }
        let secrets = self.all_secrets();
        ServerFailure {
            message: secrets.redact(&message),
            for_operator: secrets.redact(&lock(&self.log).tail()),
        }
    }

    /// For a program that did not start, or has ended: it may lack a secret.
    pub(super) fn with_withheld(&self, mut failure: ServerFailure) -> ServerFailure {
        if !self.withheld.is_empty() {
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
    pub(super) async fn diagnose(&self, what: &str, failure: &Failure) -> ServerFailure {
        if let Failure::Unauthorized(challenge) = failure {
            if let (Some(tokens), Some(challenge)) = (&self.tokens, challenge) {
                tokens.remember_challenge(challenge);
            }
            return self.explain(&format!(
                "refused our credentials; check its `headers`, or run `toolbind plugin login {}`",
                self.server
            ));
        }
        // An exit status and a log say more than a closed pipe does.
        if let (Failure::Ended, Some(process)) = (failure, &self.process)
            && process.has_exited_within(EXIT_WAIT).await
        {
            return self.with_withheld(self.explain(what));
        }
        self.with_withheld(self.explain(&format!("{what}: {failure}")))
    }

    pub(super) async fn stop_process(&self) {
        if let Some(process) = &self.process {
            process.stop().await;
        }
    }
}
