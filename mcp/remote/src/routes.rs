//! The register and unregister endpoints.

use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::routing::post;
use toolbind_registry::Diagnostic;
use toolbind_server::{Refusal, has_bearer};

use crate::{PLUGIN_HEADER, PluginConfig, REGISTER_PATH, RemoteEntry, RemoteHost, UNREGISTER_PATH};

const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

/// The cause goes to the log: it is the admin's business, not the caller's.
fn broken(cause: Diagnostic) -> Refusal {
    tracing::error!("{}", cause.message);
    Refusal::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        "the host cannot read its config or store the registration",
    )
}

impl RemoteHost {
    /// The two endpoints, for `Http::routes` or your own axum app.
    pub fn routes(&self) -> Router {
        let route = |is_joining| {
            let host = self.clone();
            post(move |request| host.clone().accept(request, is_joining))
        };
        Router::new()
            .route(REGISTER_PATH, route(true))
            .route(UNREGISTER_PATH, route(false))
    }

    /// Identity comes from the header and the secret, never from the body.
    fn identify(&self, request: &Request) -> Result<RemoteEntry, Refusal> {
        let claimed = request
            .headers()
            .get(PLUGIN_HEADER)
            .filter(|id| !id.is_empty());
        let claimed = claimed.ok_or_else(|| {
            Refusal(
                StatusCode::UNAUTHORIZED,
                format!("the header `{PLUGIN_HEADER}` is missing"),
            )
        })?;
        let entry = self
            .entries()
            .map_err(broken)?
            .into_iter()
            .flatten()
            .find(|entry| *claimed == entry.plugin_id);
        let proven = entry.filter(|entry| {
            entry
                .secret(&self.config)
                .is_ok_and(|secret| has_bearer(request.headers(), &secret))
        });
        proven.ok_or_else(|| {
            Refusal::new(
                StatusCode::FORBIDDEN,
                "the host's `remotePlugins` has no usable entry with this ID and secret",
            )
        })
    }

    async fn accept(self, request: Request, is_joining: bool) -> Result<(), Refusal> {
        let entry = self.identify(&request)?;
        let body = tokio::time::timeout(
            BODY_TIME,
            axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES),
        )
        .await;
        let body = body.map_err(|_| {
            Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body did not arrive within 10 seconds",
            )
        })?;
        let body = body.map_err(|_| {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body is over the limit of 64 KiB",
            )
        })?;
        let bad = |cause: String| Refusal(StatusCode::BAD_REQUEST, cause);
        let mut plugin: PluginConfig = serde_json::from_slice(&body)
            .map_err(|error| bad(format!("the body is not a valid registration: {error}")))?;
        plugin.plugin_id.clone_from(&entry.plugin_id);
        if is_joining {
            plugin.check().map_err(|cause| bad(cause.into()))?;
            if self.is_taken(&entry) {
                return Err(Refusal::new(
                    StatusCode::CONFLICT,
                    "another server has this plugin's name; the admin must give it a `server` name of its own",
                ));
            }
        }
        let host = self.clone();
        let store = move || {
            host.record(&entry.plugin_id, is_joining.then_some(plugin))
                .and_then(|()| host.sync())
        };
        tokio::task::spawn_blocking(store)
            .await
            .map_err(|_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the host is stopping"))?
            .map_err(broken)?;
        self.connect();
        Ok(())
    }
}
