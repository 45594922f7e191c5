//! The register and unregister endpoints.

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use toolbind_registry::Diagnostic;
use toolbind_server::{Refusal, has_bearer};

use super::entry::RemoteEntry;
use super::host::RemoteHost;
use super::registrations::Registrations;
use crate::config::PluginConfig;
use crate::contract::{PLUGIN_HEADER, REGISTER_PATH, UNREGISTER_PATH};

const MAX_BODY_BYTES: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

impl RemoteHost {
    /// The two endpoints, for `Http::routes` or your own axum app.
    pub fn routes(&self) -> Router {
        Router::new()
            .route(REGISTER_PATH, post(register))
            .route(UNREGISTER_PATH, post(unregister))
            .with_state(self.clone())
    }
}

async fn register(State(host): State<RemoteHost>, request: Request) -> Result<(), Refusal> {
    let entry = identify(&host, request.headers())?;
    let mut plugin = read_body(request).await?;
    plugin.plugin_id = entry.plugin_id;
    if let Err(rule) = plugin.check_name_and_path() {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, rule));
    }
    if host.is_taken(&entry.server) {
        let message = "another server has this plugin's name; \
                       the admin must give it a `server` name of its own";
        return Err(Refusal::new(StatusCode::CONFLICT, message));
    }
    store(host, |registrations| registrations.add(plugin)).await
}

async fn unregister(State(host): State<RemoteHost>, request: Request) -> Result<(), Refusal> {
    let entry = identify(&host, request.headers())?;
    read_body(request).await?;
    store(host, move |registrations| {
        registrations.plugins.remove(&entry.plugin_id);
    })
    .await
}

/// Identity comes from the header and the secret, never from the body.
fn identify(host: &RemoteHost, headers: &HeaderMap) -> Result<RemoteEntry, Refusal> {
    let Some(claimed) = headers.get(PLUGIN_HEADER).filter(|id| !id.is_empty()) else {
        let message = format!("the header `{PLUGIN_HEADER}` is missing");
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, &message));
    };
    let remote_plugins = host.config.remote_plugins().map_err(internal_error)?;
    let mut entries = RemoteEntry::all_in(&remote_plugins).into_iter().flatten();
    if let Some(entry) = entries.find(|entry| *claimed == entry.plugin_id)
        && let Ok(access) = entry.access(&*host.config)
        && has_bearer(headers, &access.secret)
    {
        return Ok(entry);
    }
    let message = "the host's `remotePlugins` has no usable entry with this ID and secret";
    Err(Refusal::new(StatusCode::FORBIDDEN, message))
}

async fn read_body(request: Request) -> Result<PluginConfig, Refusal> {
    let reading = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES);
    let Ok(body) = tokio::time::timeout(BODY_TIME, reading).await else {
        let message = "the body did not arrive within 10 seconds";
        return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message));
    };
    let Ok(body) = body else {
        let message = "the body is over the limit of 64 KiB";
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    };
    serde_json::from_slice(&body).map_err(|error| {
        let message = format!("the body is not a valid registration: {error}");
        Refusal::new(StatusCode::BAD_REQUEST, &message)
    })
}

async fn store(
    host: RemoteHost,
    change: impl FnOnce(&mut Registrations) + Send + 'static,
) -> Result<(), Refusal> {
    let storing_host = host.clone();
    let Ok(stored) = tokio::task::spawn_blocking(move || storing_host.store(change)).await else {
        let message = "the host is stopping";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    };
    stored.map_err(internal_error)?;
    host.connect();
    Ok(())
}

/// The cause goes to the log: it is the admin's business, not the caller's.
fn internal_error(cause: impl Into<Diagnostic>) -> Refusal {
    tracing::error!("{}", cause.into().message);
    let message = "the host cannot read its config or store the registration";
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message)
}
