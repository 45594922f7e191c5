//! How a plugin announces itself, and takes its leave.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use toolbind_registry::text::{one_line, shortened};
use toolbind_registry::{Code, Diagnostic, Signal};

use super::link::HostLink;
use crate::config::PluginConfig;
use crate::contract::{REGISTER_PATH, UNREGISTER_PATH};

const ATTEMPTS: u32 = 15;
const REQUEST_TIME: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// A registration that goes on in the background. See [`PluginConfig::register`].
pub struct Registration {
    config: PluginConfig,
    host: Arc<dyn HostLink>,
    stop: Signal,
    outcome: watch::Receiver<Option<Result<(), RegistrationError>>>,
}

/// Why a plugin could not register or unregister.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RegistrationError {
    /// How the last request ended.
    pub kind: RegistrationErrorKind,
    /// What happened, with the host's own reason if it gave one.
    pub message: String,
}

/// The kind of a [`RegistrationError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegistrationErrorKind {
    /// The host answered with this HTTP status.
    Refused(u16),
    /// The host did not answer.
    NoAnswer,
    /// The attempts were stopped.
    Cancelled,
}

impl RegistrationError {
    fn new(kind: RegistrationErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    fn cancelled() -> Self {
        let message = "the registration was cancelled";
        Self::new(RegistrationErrorKind::Cancelled, message)
    }

    fn under(self, heading: &str) -> Self {
        Self::new(self.kind, format!("{heading}: {}", self.message))
    }

    /// 404 can mean that the host has not mounted its routes yet.
    fn is_worth_retrying(&self) -> bool {
        match self.kind {
            RegistrationErrorKind::Refused(status) => matches!(status, 404 | 429 | 500..),
            RegistrationErrorKind::NoAnswer => true,
            RegistrationErrorKind::Cancelled => false,
        }
    }
}

impl From<RegistrationError> for Diagnostic {
    fn from(error: RegistrationError) -> Self {
        Self::error(Code::Registration, error)
    }
}

impl PluginConfig {
    /// Returns at once, and registers on the current tokio runtime. It tries 15
    /// times, 1, 2, 4 and then 8 seconds apart. A 4xx other than 404 and 429 is final.
    pub fn register(&self, host: impl HostLink) -> Registration {
        let (sender, outcome) = watch::channel(None);
        let registration = Registration {
            config: self.clone(),
            host: Arc::new(host),
            stop: Signal::default(),
            outcome,
        };
        let config = self.clone();
        let host = registration.host.clone();
        let stop = registration.stop.clone();
        tokio::spawn(async move {
            let outcome = register_with_retries(&*host, &config, &stop).await;
            if let Err(error) = &outcome
                && error.kind != RegistrationErrorKind::Cancelled
            {
                tracing::error!(plugin = config.plugin_id, "{error}");
            }
            sender.send_replace(Some(outcome));
        });
        registration
    }
}

impl Registration {
    /// Waits until the host has accepted the plugin, or the retries have ended.
    pub async fn outcome(&self) -> Result<(), RegistrationError> {
        let mut receiver = self.outcome.clone();
        match receiver.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(outcome)) => outcome.clone(),
            // The runtime has dropped the task.
            _ => Err(RegistrationError::cancelled()),
        }
    }

    /// Cancels the retries, and tells the host once.
    pub async fn unregister(self) -> Result<(), RegistrationError> {
        self.stop.raise();
        // A request that is under way could otherwise be stored after this one.
        let _ = self.outcome().await;
        let outcome = post(&*self.host, UNREGISTER_PATH, &self.config).await;
        outcome.map_err(|error| error.under("cannot unregister"))
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registration")
            .field("config", &self.config)
            .field("outcome", &*self.outcome.borrow())
            .finish_non_exhaustive()
    }
}

async fn register_with_retries(
    host: &dyn HostLink,
    config: &PluginConfig,
    stop: &Signal,
) -> Result<(), RegistrationError> {
    let mut attempt = 1;
    let mut pause = FIRST_PAUSE;
    while !stop.is_raised() {
        let Err(error) = post(host, REGISTER_PATH, config).await else {
            return Ok(());
        };
        if !error.is_worth_retrying() {
            return Err(error.under("registration failed permanently"));
        }
        if attempt == ATTEMPTS {
            return Err(error.under(&format!("registration gave up after {ATTEMPTS} attempts")));
        }
        stop.unless_raised(sleep(pause)).await;
        pause = LONGEST_PAUSE.min(pause * 2);
        attempt += 1;
    }
    Err(RegistrationError::cancelled())
}

async fn post(
    host: &dyn HostLink,
    path: &str,
    config: &PluginConfig,
) -> Result<(), RegistrationError> {
    let no_answer = |why: &str| RegistrationError::new(RegistrationErrorKind::NoAnswer, why);
    let request = host.post(path, &config.plugin_id, json!(config).to_string());
    let (status, body) = match timeout(REQUEST_TIME, request).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(why)) => return Err(no_answer(&why)),
        Err(_) => return Err(no_answer("the host did not answer within 5 seconds")),
    };
    if (200..300).contains(&status) {
        return Ok(());
    }
    let refusal: Value = serde_json::from_str(&body).unwrap_or_default();
    let reason = refusal["error"]["message"].as_str().unwrap_or(&body);
    let reason = one_line(&shortened(reason, 300));
    Err(RegistrationError::new(
        RegistrationErrorKind::Refused(status),
        format!("the host answered {status} {reason}"),
    ))
}
