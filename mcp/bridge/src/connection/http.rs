//! Streamable HTTP, with or without OAuth.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ServiceError};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClient, StreamableHttpClientTransport,
    StreamableHttpClientTransportConfig,
};

use super::handler::Inbox;
use super::{MAX_MESSAGE_BYTES, Service, probing, serve};
use crate::oauth::Tokens;

/// The HTTP client that toolbind uses. It follows no redirect, which would carry secret headers elsewhere.
pub fn http_client() -> Result<reqwest::Client, String> {
    // An error only means that the program has chosen a provider already.
    #[allow(
        deprecated,
        reason = "ring builds in a fraction of the time; a program that wants post-quantum TLS installs its own provider first"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(|error| causes(&error))
}

pub(super) async fn connect(
    inbox: &Arc<Inbox>,
    url: &str,
    headers: &BTreeMap<String, String>,
    user: Option<(&str, &str)>,
    tokens: Tokens,
    oauth: &BTreeMap<String, String>,
) -> Result<Result<Service, ClientInitializeError>, String> {
    // HTTP drops such blanks, which would turn one user into another.
    if user.is_some_and(|(_, id)| id != id.trim_ascii()) {
        return Err("a user's ID may not start or end with a blank".into());
    }
    let header = |(name, value): (&str, &str)| {
        // `from_bytes` takes UTF-8, which a user's ID may be.
        let pair = HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        pair.ok_or_else(|| format!("the header `{name}` has characters that HTTP does not allow"))
    };
    let headers: HashMap<_, _> = headers
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .chain(user)
        .map(header)
        .collect::<Result<_, _>>()?;
    let client = http_client()?;
    let manager = if headers.contains_key(&AUTHORIZATION) {
        None
    } else {
        tokens.signed_in(url, oauth).await?
    };
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    config.custom_headers = headers;
    (config.max_json_response_size, config.max_sse_event_size) =
        (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
    config.max_concurrent_requests = 1024;
    Ok(match manager {
        Some(manager) => start(inbox, AuthClient::new(client, manager), config).await,
        None => start(inbox, client, config).await,
    })
}

async fn start(
    inbox: &Arc<Inbox>,
    client: impl StreamableHttpClient + Sync,
    config: StreamableHttpClientTransportConfig,
) -> Result<Service, ClientInitializeError> {
    let attempt = |lifecycle| {
        let transport = StreamableHttpClientTransport::with_client(client.clone(), config.clone());
        serve(transport, inbox, lifecycle)
    };
    match attempt(probing()).await {
        // Some old servers answer any method that they do not know with an empty result.
        Err(ClientInitializeError::ExpectedInitResult(_)) => {
            attempt(ClientLifecycleMode::Initialize).await
        }
        outcome => outcome,
    }
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // rmcp's wrappers name Rust types, and do not all give their source.
    let inner = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ClientInitializeError::LegacyFallbackFailed { fallback, .. }), _) => {
            match &**fallback {
                ClientInitializeError::TransportError { error, .. } => &*error.error,
                other => other as &dyn Error,
            }
        }
        (Some(ClientInitializeError::TransportError { error, .. }), _)
        | (_, Some(ServiceError::TransportSend(error))) => &*error.error,
        _ => error,
    };
    std::iter::successors(Some(inner), |error| (*error).source())
}

/// The `WWW-Authenticate` header, if the server wants other credentials.
pub(super) fn challenge(error: &(dyn Error + 'static)) -> Option<String> {
    chain(error).find_map(|cause| {
        let missing = cause
            .downcast_ref::<AuthRequiredError>()
            .map(|it| &it.www_authenticate_header);
        missing
            .or(cause
                .downcast_ref::<InsufficientScopeError>()
                .map(|it| &it.www_authenticate_header))
            .cloned()
    })
}

pub(super) fn causes(error: &(dyn Error + 'static)) -> String {
    let text = chain(error).map(ToString::to_string).reduce(|text, cause| {
        if text.contains(&cause) {
            text
        } else {
            format!("{text}: {cause}")
        }
    });
    // A URL may carry a key.
    let words = text
        .unwrap_or_default()
        .split(' ')
        .map(|word| {
            if word.contains("://") {
                "(its URL)"
            } else {
                word
            }
        })
        .collect::<Vec<_>>()
        .join(" ");
    toolbind_registry::text::shortened(&words, 600)
}
