//! The Streamable HTTP transport, as a tower service.

mod bodies;
mod endpoint;
mod events;
mod guard;
mod headers;
mod lane;
mod listener;
mod responses;
mod sessions;

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::response::Response;
pub use guard::{Refusal, has_bearer};
use toolbind_registry::{BoxFuture, Caller};

use self::endpoint::Endpoint;
use self::guard::Guard;
use crate::Server;

/// A [`Server`] on HTTP. Until it has a token or an authentication hook, it answers only on loopback.
#[must_use]
pub struct Http {
    server: Server,
    guard: Guard,
    streams: bool,
    routes: axum::Router,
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
        self.guard.token = Some(token.into());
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

    /// Answers each request with one JSON object, and keeps no sessions. Progress is then not sent.
    pub fn json_only(self) -> Self {
        Self {
            streams: false,
            ..self
        }
    }

    /// Adds routes of your own to those that [`serve`](Self::serve) answers. They do their own authentication.
    pub fn routes(self, routes: axum::Router) -> Self {
        Self {
            routes: self.routes.merge(routes),
            ..self
        }
    }

    /// The endpoint, for `Router::route_service` in your own axum app.
    pub fn into_service(self) -> HttpService {
        HttpService(Arc::new(Endpoint::new(
            self.server,
            self.guard,
            self.streams,
        )))
    }
}

/// An MCP endpoint. Clones share it.
#[derive(Clone)]
pub struct HttpService(Arc<Endpoint>);

impl HttpService {
    /// Ends the notification streams, which would hold up a graceful shutdown for ever.
    pub fn close(&self) {
        self.0.server.closing.cancel();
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
