//! Who may use the endpoint.

use std::net::SocketAddr;

use axum::extract::ConnectInfo;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use toolbind_registry::text::{host_address, is_loopback};
use toolbind_registry::{BoxFuture, Caller};

use super::refusal::Refusal;

/// Whether the request has `Authorization: Bearer <secret>`. It takes the same
/// time however much of the secret matches.
pub fn has_bearer(headers: &HeaderMap, secret: &str) -> bool {
    let header = headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok());
    let Some((scheme, token)) = header.and_then(|header| header.split_once(' ')) else {
        return false;
    };
    if !scheme.eq_ignore_ascii_case("bearer") || secret.is_empty() {
        return false;
    }
    // Digests have one length, so the secret's own does not show either.
    Sha256::digest(token.trim())[..]
        .ct_eq(&Sha256::digest(secret)[..])
        .into()
}

type Hook = Box<dyn Fn(&Parts) -> BoxFuture<'static, Result<Caller, Refusal>> + Send + Sync>;

#[derive(Default)]
pub(super) struct Guard {
    pub(super) token: Option<String>,
    pub(super) hook: Option<Hook>,
    /// Whether it was told to do without both.
    pub(super) is_open: bool,
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
    pub(super) is_bound_to_loopback: bool,
}

impl Guard {
    pub(super) fn authenticates(&self) -> bool {
        self.token.is_some() || self.hook.is_some()
    }

    /// Why these settings let no one in, if that is so.
    pub(super) fn mistake(&self) -> Option<&'static str> {
        if self.token.as_ref().is_some_and(String::is_empty) {
            return Some("this server's bearer token is empty");
        }
        (!self.authenticates() && !self.is_open).then_some(
            "this server has no authentication: give it `Http::token` or `Http::authenticate`, \
             or let every user of this machine in with `Http::no_auth`",
        )
    }

    pub(super) async fn admit(&self, request: &Parts) -> Result<Caller, Refusal> {
        let forbid = |message| Err(Refusal::new(StatusCode::FORBIDDEN, message));
        if let Some(mistake) = self.mistake() {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, mistake));
        }
        if !self.authenticates() && !self.is_local(request) {
            return forbid(
                "without a token or an authentication hook, this server answers only on loopback; \
                 an axum app shows it the peer with \
                 `into_make_service_with_connect_info::<SocketAddr>()`",
            );
        }
        if !self.allows_host(request) {
            return forbid(
                "this `Host` is not allowed; \
                 name it with `--allow-host` (`Http::allow_host` in code)",
            );
        }
        if !self.allows_origin(request) {
            return forbid(
                "this `Origin` is not allowed; \
                 name it with `--allow-origin` (`Http::allow_origin` in code)",
            );
        }
        if let Some(token) = &self.token
            && !has_bearer(&request.headers, token)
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

    fn is_local(&self, request: &Parts) -> bool {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        self.is_bound_to_loopback || peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback())
    }

    /// A web page can point its own name at this machine, but cannot pass for
    /// a bare address.
    fn allows_host(&self, request: &Parts) -> bool {
        let header = request
            .headers
            .get(HOST)
            .and_then(|host| host.to_str().ok());
        let host = without_port(header.or(request.uri.host()).unwrap_or_default());
        is_loopback(host)
            || (self.authenticates() && host_address(host).is_some())
            || self
                .hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(host))
    }

    fn allows_origin(&self, request: &Parts) -> bool {
        let Some(origin) = request.headers.get(ORIGIN) else {
            return true;
        };
        let origin = origin.to_str().unwrap_or_default();
        origin
            .parse::<Uri>()
            .is_ok_and(|uri| uri.host().is_some_and(is_loopback))
            || self
                .origins
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(origin))
    }
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    }
}
