//! A whole HTTP server: `/mcp`, `/health`, limits on connections, and a
//! shutdown that loses no call.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use toolbind_registry::Signal;
use tower_service::Service;

use super::service::{Http, HttpService};
use crate::limits::DRAIN_TIME;
use crate::transports::runtime::{serving_runtime, termination};

const MAX_CONNECTIONS: u32 = 8192;
/// For a request's headers to arrive. It also ends an idle connection.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// How long a balancer has to see the failing health check before the port closes.
const NOTICE_TIME: Duration = Duration::from_secs(3);

struct Site {
    mcp: HttpService,
    routes: axum::Router,
    /// Whether anyone has ever asked for `/health`.
    has_health_checks: AtomicBool,
    /// Whether `/health` fails, and responses close their connections.
    is_stopping: AtomicBool,
    /// Raised when the port has closed.
    closed: Signal,
}

impl Http {
    /// Opens the port. It fails without a token or an authentication hook,
    /// unless the address is loopback and [`no_auth`](Self::no_auth) was called.
    pub fn bind(&self, address: SocketAddr) -> io::Result<std::net::TcpListener> {
        self.check_address(address)?;
        std::net::TcpListener::bind(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        })
    }

    fn check_address(&self, address: SocketAddr) -> io::Result<()> {
        let message = if !address.ip().is_loopback() && !self.guard.authenticates() {
            format!(
                "{address} is not loopback, so it needs a bearer token: \
                 set TOOLBIND_TOKEN (`Http::token` in code)"
            )
        } else if let Some(mistake) = self.guard.mistake() {
            mistake.into()
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
    }

    /// Serves until SIGTERM, on a runtime of its own.
    pub fn run(self, listener: std::net::TcpListener) -> io::Result<()> {
        let runtime = serving_runtime()?;
        let serving = self.serve_until_terminated(listener);
        let outcome = runtime.block_on(async { tokio::spawn(serving).await? });
        runtime.shutdown_background();
        outcome
    }

    /// Like [`run`](Self::run), on the caller's runtime.
    #[doc(hidden)]
    pub async fn serve_until_terminated(self, listener: std::net::TcpListener) -> io::Result<()> {
        self.serve(listener, termination()?).await
    }

    /// Serves `/mcp` and `/health` until `stop` resolves, and then lets the
    /// calls in flight finish.
    pub async fn serve(
        mut self,
        listener: std::net::TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let address = listener.local_addr()?;
        self.check_address(address)?;
        self.guard.is_bound_to_loopback = address.ip().is_loopback();
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let site = Arc::new(Site {
            routes: std::mem::take(&mut self.routes),
            mcp: self.into_service(),
            has_health_checks: AtomicBool::new(false),
            is_stopping: AtomicBool::new(false),
            closed: Signal::default(),
        });
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
        let accepting = tokio::spawn(site.clone().accept(listener, slots.clone()));

        stop.await;
        site.is_stopping.store(true, Relaxed);
        if site.has_health_checks.load(Relaxed) {
            sleep(NOTICE_TIME).await;
        }
        accepting.abort();
        site.mcp.close();
        site.closed.raise();
        if timeout(DRAIN_TIME, slots.acquire_many(MAX_CONNECTIONS))
            .await
            .is_err()
        {
            let message = "calls were still running 30 seconds after the stop";
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        }
        Ok(())
    }
}

impl Site {
    async fn accept(self: Arc<Self>, listener: TcpListener, slots: Arc<Semaphore>) {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors, most likely. Some will come free.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let site = self.clone();
            tokio::spawn(async move {
                site.serve_connection(stream).await;
                drop(slot);
            });
        }
    }

    async fn serve_connection(&self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        // Drops a client that has stopped reading its reply.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, HEADER_TIME.as_millis() as u32);
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME);
        let service = service_fn(|request| self.respond(request));
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if self
            .closed
            .unless_raised(connection.as_mut())
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn respond(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let request = request.map(Body::new);
        let mut response = match request.uri().path() {
            "/mcp" | "/mcp/" => self.mcp.0.respond(request).await,
            "/health" => self.health(),
            _ => self.routes.clone().call(request).await?,
        };
        if self.is_stopping.load(Relaxed) {
            response
                .headers_mut()
                .insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }

    fn health(&self) -> Response {
        if self.is_stopping.load(Relaxed) {
            return (StatusCode::SERVICE_UNAVAILABLE, "stopping\n").into_response();
        }
        self.has_health_checks.store(true, Relaxed);
        "ok\n".into_response()
    }
}
