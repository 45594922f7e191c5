//! How a plugin announces itself, and takes its leave.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use toolbind_registry::text::{one_line, shortened};
use toolbind_registry::{BoxFuture, Cancellation, Diagnostic};

use crate::{PLUGIN_HEADER, PluginConfig, REGISTER_PATH, UNREGISTER_PATH};

const ATTEMPTS: u32 = 15;
const REQUEST_TIME: Duration = Duration::from_secs(5);

/// The way from a plugin to its host.
pub trait HostLink: Send + Sync + 'static {
    /// Posts JSON to a path of the host, as the plugin `plugin_id`.
    /// Gives the status and the body, or why there was no answer.
    fn post<'a>(
        &'a self,
        path: &'a str,
        plugin_id: &'a str,
        json: String,
    ) -> BoxFuture<'a, Result<(u16, String), String>>;
}

/// A host that is reached over HTTP, with a shared secret.
pub struct HttpHost {
    base_url: String,
    secret: String,
}

impl HttpHost {
    /// `base_url` is the host's address without a path, such as `http://127.0.0.1:8080`.
    pub fn new(base_url: &str, secret: &str) -> Self {
        Self {
            base_url: base_url.trim_end_matches('/').into(),
            secret: secret.trim().into(),
        }
    }
}

impl HostLink for HttpHost {
    fn post<'a>(
        &'a self,
        path: &'a str,
        plugin_id: &'a str,
        json: String,
    ) -> BoxFuture<'a, Result<(u16, String), String>> {
        Box::pin(async move {
            let request = toolbind_bridge::http_client()?
                .post(format!("{}{path}", self.base_url))
                .bearer_auth(&self.secret);
            let request = request
                .header(PLUGIN_HEADER, plugin_id)
                .header("content-type", "application/json")
                .body(json);
            let mut response = request.send().await.map_err(|error| {
                // reqwest's own text names the URL, which may carry a key, and not the cause.
                let error = error.without_url();
                let causes = std::iter::successors(Some(&error as &dyn Error), |it| (*it).source());
                format!("cannot reach the host: {}", causes.last().unwrap_or(&error))
            })?;
            let start = response.chunk().await.ok().flatten().unwrap_or_default();
            Ok((
                response.status().as_u16(),
                String::from_utf8_lossy(&start).into(),
            ))
        })
    }
}

/// A registration that goes on in the background.
pub struct Registration {
    config: PluginConfig,
    host: Arc<dyn HostLink>,
    stop: Cancellation,
    outcome: watch::Receiver<Option<Result<(), Diagnostic>>>,
}

/// Why a request failed, and whether trying again is pointless.
struct Failure {
    cause: String,
    is_final: bool,
}

async fn post(host: &dyn HostLink, path: &str, config: &PluginConfig) -> Result<(), Failure> {
    let answer = timeout(
        REQUEST_TIME,
        host.post(
            path,
            &config.plugin_id,
            serde_json::json!(config).to_string(),
        ),
    )
    .await;
    match answer.unwrap_or(Err("the host did not answer within 5 seconds".into())) {
        Ok((200..300, _)) => Ok(()),
        Ok((status, body)) => {
            let refusal: Value = serde_json::from_str(&body).unwrap_or_default();
            let reason = shortened(refusal["error"]["message"].as_str().unwrap_or(&body), 300);
            Err(Failure {
                cause: format!("the host answered {status} {}", one_line(&reason)),
                is_final: status < 500 && ![404, 429].contains(&status),
            })
        }
        Err(cause) => Err(Failure {
            cause,
            is_final: false,
        }),
    }
}

fn failure(message: String) -> Diagnostic {
    Diagnostic::error("registration", message)
}

impl PluginConfig {
    /// Returns at once, and registers on the current tokio runtime. It tries 15 times, 1, 2, 4 and
    /// then 8 seconds apart; a 4xx other than 404 and 429 is final.
    pub fn register(&self, host: impl HostLink) -> Registration {
        let (host, (sender, outcome)): (Arc<dyn HostLink>, _) =
            (Arc::new(host), watch::channel(None));
        let (config, link, stop) = (self.clone(), host.clone(), Cancellation::default());
        let stopped = stop.clone();
        tokio::spawn(async move {
            let mut attempt = 1;
            let outcome = loop {
                if stopped.is_cancelled() {
                    return;
                }
                match post(&*link, REGISTER_PATH, &config).await {
                    Ok(()) => break Ok(()),
                    Err(Failure {
                        cause,
                        is_final: true,
                    }) => {
                        break Err(format!("registration failed permanently: {cause}"));
                    }
                    Err(Failure { cause, .. }) if attempt == ATTEMPTS => {
                        break Err(format!(
                            "registration gave up after {ATTEMPTS} attempts: {cause}"
                        ));
                    }
                    Err(_) => {
                        let pause = Duration::from_secs(1 << (attempt - 1).min(3));
                        stopped.unless_cancelled(sleep(pause)).await;
                    }
                }
                attempt += 1;
            };
            sender.send_replace(Some(
                outcome
                    .inspect_err(|why| tracing::error!(plugin = config.plugin_id, "{why}"))
                    .map_err(failure),
            ));
        });
        Registration {
            config: self.clone(),
            host,
            stop,
            outcome,
        }
    }
}

impl Registration {
    /// Waits until the host has accepted the plugin, or the retries have ended.
    pub async fn outcome(&self) -> Result<(), Diagnostic> {
        let outcome = self
            .outcome
            .clone()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(failure("the registration was cancelled".into())))
    }

    /// Cancels the retries, and tells the host once.
    pub async fn unregister(self) -> Result<(), Diagnostic> {
        self.stop.cancel();
        // A request that is under way could otherwise be stored after this one.
        let _ = self.outcome().await;
        post(&*self.host, UNREGISTER_PATH, &self.config)
            .await
            .map_err(|it| failure(format!("cannot unregister: {}", it.cause)))
    }
}
