//! The way from a plugin to its host.

use std::error::Error;
use std::fmt;

use toolbind_registry::BoxFuture;
use toolbind_registry::text::is_loopback;

use crate::contract::PLUGIN_HEADER;

/// The way from a plugin to its host. [`HttpHost`] is the usual one.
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

    async fn send(
        &self,
        path: &str,
        plugin_id: &str,
        json: String,
    ) -> reqwest::Result<(u16, String)> {
        // If the program has installed a provider of its own, that one stays.
        #[allow(deprecated, reason = "ring builds in a fraction of the time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry the secret elsewhere.
        let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // So would a proxy, of which a host on this machine has no need.
        let url = reqwest::Url::parse(&self.base_url);
        if url.is_ok_and(|url| url.host_str().is_some_and(is_loopback)) {
            client = client.no_proxy();
        }
        let mut response = client
            .build()?
            .post(format!("{}{path}", self.base_url))
            .bearer_auth(&self.secret)
            .header(PLUGIN_HEADER, plugin_id)
            .header("content-type", "application/json")
            .body(json)
            .send()
            .await?;
        // The start of the body is enough for a message.
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let body = String::from_utf8_lossy(&start).into_owned();
        Ok((response.status().as_u16(), body))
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
            let answer = self.send(path, plugin_id, json).await;
            // reqwest's own text names the URL, which may carry a key, and not the cause.
            answer.map_err(|error| {
                format!(
                    "cannot reach the host: {}",
                    root_cause(&error.without_url())
                )
            })
        })
    }
}

fn root_cause(mut error: &dyn Error) -> &dyn Error {
    while let Some(source) = error.source() {
        error = source;
    }
    error
}

impl fmt::Debug for HttpHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpHost").finish_non_exhaustive()
    }
}
