//! Streamable HTTP, with or without OAuth.

use std::collections::HashMap;
use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};

use super::failures::causes;
use super::handler::Inbox;
use super::handshake::{Service, probing, shake_hands};
use super::limits::MAX_MESSAGE_BYTES;
use crate::http_client::http_client_for;
use crate::oauth::Tokens;
use crate::spec::Endpoint;

const MAX_CONCURRENT_REQUESTS: usize = 1024;

/// The outer error is for a request that could not even be made.
pub(super) async fn connect(
    inbox: &Arc<Inbox>,
    endpoint: &Endpoint,
    user_header: Option<(&str, &str)>,
    tokens: &Tokens,
) -> Result<Result<Service, ClientInitializeError>, String> {
    let headers = headers(endpoint, user_header)?;
    let client = http_client_for(&endpoint.url).map_err(|error| causes(&error))?;
    let manager = if headers.contains_key(&AUTHORIZATION) {
        None
    } else {
        tokens
            .signed_in(endpoint)
            .await
            .map_err(|error| error.to_string())?
    };
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str());
    config.custom_headers = headers;
    config.max_json_response_size = MAX_MESSAGE_BYTES;
    config.max_sse_event_size = MAX_MESSAGE_BYTES;
    config.max_concurrent_requests = MAX_CONCURRENT_REQUESTS;
    Ok(match manager {
        Some(manager) => start(inbox, AuthClient::new(client, manager), config).await,
        None => start(inbox, client, config).await,
    })
}

fn headers(
    endpoint: &Endpoint,
    user_header: Option<(&str, &str)>,
) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    // HTTP drops such blanks, which would turn one user into another.
    if user_header.is_some_and(|(_, id)| id != id.trim_ascii()) {
        return Err("a user's ID may not start or end with a blank".into());
    }
    let mut headers = HashMap::new();
    let of_entry = endpoint
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in of_entry.chain(user_header) {
        // `from_bytes` takes UTF-8, which a user's ID may be.
        let (Ok(key), Ok(value)) = (
            HeaderName::try_from(name),
            HeaderValue::from_bytes(value.as_bytes()),
        ) else {
            return Err(format!(
                "the header `{name}` has characters that HTTP does not allow"
            ));
        };
        headers.insert(key, value);
    }
    Ok(headers)
}

async fn start(
    inbox: &Arc<Inbox>,
    client: impl StreamableHttpClient + Sync,
    config: StreamableHttpClientTransportConfig,
) -> Result<Service, ClientInitializeError> {
    let attempt = |lifecycle| {
        let transport = StreamableHttpClientTransport::with_client(client.clone(), config.clone());
        shake_hands(transport, inbox, lifecycle)
    };
    match attempt(probing()).await {
        // Some old servers answer any method that they do not know with an empty result.
        Err(ClientInitializeError::ExpectedInitResult(_)) => {
            attempt(ClientLifecycleMode::Initialize).await
        }
        outcome => outcome,
    }
}
