//! One HTTP request to a server, with its entry's headers and the user's token.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER,
    WWW_AUTHENTICATE,
};
use reqwest::{Client, Method, Response, StatusCode, Url};
use toolbind_registry::text::{one_line, shortened};
use toolbind_wire::FromServer;

use super::failure::{BadStatus, Failure, MAX_MESSAGE_BYTES};
use crate::http_client::client_for_server;
use crate::oauth::{Bearer, Tokens};
use crate::spec::Endpoint;

const MAX_WORDS_CHARS: usize = 600;
/// The first refusal may only show that another process has a newer token.
const MAX_RENEWALS: usize = 2;

pub(crate) struct Http {
    client: Client,
    pub(super) url: Url,
    headers: HeaderMap,
    bearer: Option<Arc<Bearer>>,
}

impl Http {
    pub(crate) async fn new(
        endpoint: &Endpoint,
        user_header: Option<(&str, &str)>,
        tokens: &Tokens,
    ) -> Result<Self, Failure> {
        let unusable = |cause: &dyn ToString| Failure::Unreachable(cause.to_string());
        let url = Url::parse(&endpoint.url).map_err(|error| unusable(&error))?;
        let headers = headers(endpoint, user_header).map_err(Failure::Unreachable)?;
        let mut bearer = None;
        if !headers.contains_key(AUTHORIZATION) {
            let signed_in = Bearer::if_signed_in(tokens, endpoint).await;
            bearer = signed_in.map_err(|error| unusable(&error))?.map(Arc::new);
        }
        Ok(Self {
            client: client_for_server(&url)?,
            url,
            headers,
            bearer,
        })
    }

    pub(super) async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        message: Vec<u8>,
    ) -> Result<Response, Failure> {
        let both = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(ACCEPT, both);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.send(Method::POST, url, headers, Some(message.into()))
            .await
    }

    /// Opens a stream of events.
    pub(super) async fn get(&self, mut headers: HeaderMap) -> Result<Response, Failure> {
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        let outcome = self
            .send(Method::GET, &self.url, headers.clone(), None)
            .await;
        // The client does not follow a 301 or a 302, since that would turn a POST into a GET.
        if let Err(Failure::Status(bad)) = &outcome
            && let Some(target) = &bad.location
            && target.origin() == self.url.origin()
        {
            return self.send(Method::GET, target, headers, None).await;
        }
        outcome
    }

    /// A request that was turned away for its token has not run, so it is sent
    /// again with a new one.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<Bytes>,
    ) -> Result<Response, Failure> {
        let mut token = self.token(None).await?;
        let mut renewals = 0;
        loop {
            let mut request = self.client.request(method.clone(), url.clone());
            request = request
                .headers(self.headers.clone())
                .headers(headers.clone());
            if let Some(token) = &token {
                request = request.bearer_auth(token);
            }
            if let Some(body) = &body {
                request = request.body(body.clone());
            }
            let response = request.send().await?;
            if response.status() == StatusCode::UNAUTHORIZED
                && renewals < MAX_RENEWALS
                && let Some(refused) = &token
                && let Some(renewed) = self.token(Some(refused)).await?
            {
                token = Some(renewed);
                renewals += 1;
            } else if response.status().is_success() {
                return Ok(response);
            } else {
                return Err(failure_of(response).await);
            }
        }
    }

    async fn token(&self, refused: Option<&str>) -> Result<Option<String>, Failure> {
        let Some(bearer) = &self.bearer else {
            return Ok(None);
        };
        // A renewal must be stored even if its call is cancelled: the old token may be void.
        let bearer = bearer.clone();
        let refused = refused.map(String::from);
        let getting = tokio::spawn(async move { bearer.token(refused.as_deref()).await });
        let token = getting.await.map_err(|_| Failure::Ended)?;
        token.map_err(|error| Failure::Unreachable(format!("its token cannot be renewed: {error}")))
    }
}

fn headers(endpoint: &Endpoint, user_header: Option<(&str, &str)>) -> Result<HeaderMap, String> {
    // HTTP drops such blanks, which would turn one user into another.
    if user_header.is_some_and(|(_, id)| id != id.trim_ascii()) {
        return Err("a user's ID may not start or end with a blank".into());
    }
    let mut headers = HeaderMap::new();
    let of_entry = endpoint.headers.iter();
    let of_entry = of_entry.map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in of_entry.chain(user_header) {
        // `from_bytes` takes UTF-8, which a user's ID may be.
        let value = HeaderValue::from_bytes(value.as_bytes());
        let (Ok(key), Ok(value)) = (HeaderName::try_from(name), value) else {
            return Err(format!(
                "the header `{name}` has characters that HTTP does not allow"
            ));
        };
        headers.insert(key, value);
    }
    Ok(headers)
}

pub(super) fn header(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.into())
}

pub(super) async fn read_body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(Failure::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

async fn failure_of(response: Response) -> Failure {
    let status = response.status();
    let challenge = header(&response, WWW_AUTHENTICATE);
    if status == StatusCode::UNAUTHORIZED
        || (status == StatusCode::FORBIDDEN && challenge.is_some())
    {
        return Failure::Unauthorized(challenge);
    }
    let mut bad = BadStatus {
        status,
        retry_after: header(&response, RETRY_AFTER).map(|it| shortened(&it, MAX_WORDS_CHARS)),
        location: None,
        error: None,
        words: String::new(),
    };
    if let Some(location) = header(&response, LOCATION)
        && let Ok(mut target) = response.url().join(&location)
    {
        bad.location = Some(target.clone());
        target.set_query(None);
        bad.words = format!(
            "it redirects to {target}; only a 307 or 308 within its origin is followed, so put \
             that in `url` if you trust it"
        );
    } else {
        match FromServer::read(&read_body(response).await.unwrap_or_default()).pop() {
            Some(FromServer::Reply { outcome, .. }) => bad.error = outcome.err(),
            Some(FromServer::Noise { words, .. }) => bad.words = words,
            _ => {}
        }
    }
    bad.words = one_line(&bad.words);
    Failure::Status(bad.into())
}
