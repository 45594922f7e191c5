//! Who may use the endpoint.

use std::net::{IpAddr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::http::header::{
    AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use toolbind_registry::{BoxFuture, Caller};

use crate::message::{Fault, INVALID_REQUEST};

/// Why a request is turned away: an HTTP status and a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    /// Makes a refusal.
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self(status, message.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Fault::new(INVALID_REQUEST, self.1).reply(None).bytes;
        let mut response = (self.0, [(CONTENT_TYPE, "application/json")], body).into_response();
        response.headers_mut().extend(match self.0 {
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        });
        response
    }
}

/// Whether the request has `Authorization: Bearer <secret>`. It takes the same time however much matches.
pub fn has_bearer(headers: &HeaderMap, secret: &str) -> bool {
    let given = headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let given =
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer") && !secret.is_empty());
    given.is_some_and(|(_, token)| {
        Sha256::digest(token.trim())[..]
            .ct_eq(&Sha256::digest(secret)[..])
            .into()
    })
}

type Hook = Box<dyn Fn(&Parts) -> BoxFuture<'static, Result<Caller, Refusal>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Guard {
    pub(crate) token: Option<String>,
    pub(crate) hook: Option<Hook>,
    pub(crate) hosts: Vec<String>,
    pub(crate) origins: Vec<String>,
    pub(crate) is_bound_to_loopback: bool,
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[')
        .trim_end_matches(']')
        .parse()
        .ok()
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|ip| ip.is_loopback())
}

impl Guard {
    pub(crate) fn authenticates(&self) -> bool {
        self.token.is_some() || self.hook.is_some()
    }

    pub(crate) async fn admit(&self, request: &Parts) -> Result<Caller, Refusal> {
        let forbid = |message| Err(Refusal::new(StatusCode::FORBIDDEN, message));
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let is_local = self.is_bound_to_loopback
            || peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback());
        if !self.authenticates() && !is_local {
            return forbid(
                "without a token or an authentication hook, this server answers only on loopback; \
                 an axum app shows it the peer with `into_make_service_with_connect_info::<SocketAddr>()`",
            );
        }
        let host = request
            .headers
            .get(HOST)
            .and_then(|host| host.to_str().ok())
            .or(request.uri.host())
            .unwrap_or_default();
        let host = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        // A web page can point its own name at this machine, but cannot pass for a bare address.
        let is_known = is_loopback(host)
            || (self.authenticates() && address(host).is_some())
            || self
                .hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host));
        if !is_known {
            return forbid(
                "this `Host` is not allowed; name it with `--allow-host` (`Http::allow_host` in code)",
            );
        }
        if let Some(origin) = request
            .headers
            .get(ORIGIN)
            .map(|origin| origin.to_str().unwrap_or_default())
        {
            let is_local = origin
                .parse::<Uri>()
                .is_ok_and(|uri| uri.host().is_some_and(is_loopback));
            if !is_local
                && !self
                    .origins
                    .iter()
                    .any(|allowed| allowed.eq_ignore_ascii_case(origin))
            {
                return forbid(
                    "this `Origin` is not allowed; name it with `--allow-origin` (`Http::allow_origin` in code)",
                );
            }
        }
        if self
            .token
            .as_ref()
            .is_some_and(|token| !has_bearer(&request.headers, token))
        {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the bearer token is missing or wrong",
            ));
        }
        match &self.hook {
            Some(hook) => hook(request).await,
            None => Ok(Caller::default()),
        }
    }
}
