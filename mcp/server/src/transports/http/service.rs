//! The settings of an HTTP server, and its endpoint as a tower service.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::Poll;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::Response;
use toolbind_registry::{BoxFuture, Caller};

use super::endpoint::Endpoint;
use super::guard::Guard;
use super::refusal::Refusal;
use crate::server::Server;

/// A [`Server`] on HTTP. It lets no one in until it has a
/// [`token`](Self::token) or a [hook](Self::authenticate), or is told [`no_auth`](Self::no_auth).
///
/// ```no_run
/// use toolbind::{Registry, link, server::Server};
///
/// let http = Server::new(Registry::new(link![wordcount])?).http();
/// let http = http.token(&std::env::var("TOOLBIND_TOKEN")?);
/// let listener = http.bind("127.0.0.1:8080".parse()?)?;
/// http.run(listener)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Http {
    server: Server,
    pub(super) guard: Guard,
    /// Whether it has event streams and sessions.
    streams: bool,
    pub(super) routes: axum::Router,
}

impl Server {
    /// Prepares to serve over HTTP.
    pub fn http(self) -> Http {
        Http {
            server: self,
            guard: Guard::default(),
            streams: true,
            routes: axum::Router::new(),
        }
    }
}

impl Http {
    /// Demands `Authorization: Bearer <token>` on every request.
    pub fn token(mut self, token: &str) -> Self {
        self.guard.token = Some(token.trim().into());
        self
    }

    /// Authenticates each request with your own code, which says who the caller is.
    pub fn authenticate<F>(mut self, hook: impl Fn(&Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Caller, Refusal>> + Send + 'static,
    {
        self.guard.hook = Some(Box::new(move |request| Box::pin(hook(request))));
        self
    }

    /// Serves without authentication, on loopback only. Every user and every
    /// program of this machine can then call the tools, and approve its own calls.
    pub fn no_auth(mut self) -> Self {
        self.guard.is_open = true;
        self
    }

    /// Accepts this name in the `Host` header, on any port.
    pub fn allow_host(mut self, host: &str) -> Self {
        self.guard.hosts.push(host.into());
        self
    }

    /// Accepts requests from web pages of this origin, such as `https://app.example.com`.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.guard.origins.push(origin.into());
        self
    }

    /// Answers each request with one JSON object, and keeps no sessions.
    /// Progress is then not sent.
    pub fn json_only(mut self) -> Self {
        self.streams = false;
        self
    }

    /// Adds routes of your own to those that [`serve`](Self::serve) answers.
    /// They do their own authentication.
    pub fn routes(mut self, routes: axum::Router) -> Self {
        self.routes = self.routes.merge(routes);
        self
    }

    /// The endpoint, for `Router::route_service` in your own axum app.
    pub fn into_service(self) -> HttpService {
        let endpoint = Endpoint::new(self.server.into_core(), self.guard, self.streams);
        HttpService(Arc::new(endpoint))
    }
}

/// Leaves out the token.
impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http")
            .field("server", &self.server)
            .field("authenticates", &self.guard.authenticates())
            .finish_non_exhaustive()
    }
}

/// An MCP endpoint. Clones share it.
///
/// ```
/// use toolbind::{Registry, link, server::Server};
///
/// let service = Server::new(Registry::new(link![wordcount])?).http().token("…").into_service();
/// let app: axum::Router = axum::Router::new().route_service("/mcp", service);
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[derive(Clone)]
pub struct HttpService(pub(super) Arc<Endpoint>);

impl HttpService {
    /// Ends the streams of notifications, which would hold up a graceful
    /// shutdown for ever.
    pub fn close(&self) {
        self.0.core.closing.raise();
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}

impl tower_service::Service<Request> for HttpService {
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let endpoint = self.0.clone();
        Box::pin(async move { Ok(endpoint.respond(request).await) })
    }
}
