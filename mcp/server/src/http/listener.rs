//! A listener of our own: `/mcp`, `/health`, limits on connections, and a shutdown that loses no call.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request, StatusCode};
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use toolbind_registry::Cancellation;
use tower_service::Service;

use super::{Http, HttpService};
use crate::{DRAIN_LIMIT, MAX_IN_FLIGHT, termination};

const MAX_CONNECTIONS: u32 = 8192;
/// For a request's headers to arrive. It also ends an idle connection.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// How long a balancer has to see the failing health check before the listener closes.
const NOTICE: Duration = Duration::from_secs(3);

struct Site {
    mcp: HttpService,
    routes: axum::Router,
    is_watched: AtomicBool,
    is_leaving: AtomicBool,
    closed: Cancellation,
}

impl Http {
    /// Opens the port. An address other than loopback needs a token or an authentication hook.
    pub fn bind(&self, address: SocketAddr) -> io::Result<std::net::TcpListener> {
        self.check_address(address)?;
        std::net::TcpListener::bind(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        })
    }

    fn check_address(&self, address: SocketAddr) -> io::Result<()> {
        if address.ip().is_loopback() || self.guard.authenticates() {
            return Ok(());
        }
        let message = format!(
            "{address} is not loopback, so it needs a bearer token: set TOOLBIND_TOKEN (`Http::token` in code)"
        );
        Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
    }

    /// Serves until SIGTERM, on a runtime of its own.
    pub fn run(self, listener: std::net::TcpListener) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .max_blocking_threads(MAX_IN_FLIGHT as usize)
            .build()?;
        let outcome =
            runtime.block_on(async { tokio::spawn(self.serve(listener, termination()?)).await? });
        runtime.shutdown_background();
        outcome
    }

    /// Serves `/mcp` and `/health` until `stop` resolves, then lets the calls in flight finish.
    pub async fn serve(
        mut self,
        listener: std::net::TcpListener,
        stop: impl Future<Output = ()>,
    ) -> io::Result<()> {
        self.check_address(listener.local_addr()?)?;
        self.guard.is_bound_to_loopback = listener.local_addr()?.ip().is_loopback();
        listener.set_nonblocking(true)?;
        let (listener, routes) = (
            TcpListener::from_std(listener)?,
            std::mem::take(&mut self.routes),
        );
        let site = Arc::new(Site {
            mcp: self.into_service(),
            routes,
            is_watched: false.into(),
            is_leaving: false.into(),
            closed: Cancellation::default(),
        });
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
        let accepting = tokio::spawn(site.clone().accept(listener, slots.clone()));
        stop.await;
        site.is_leaving.store(true, Relaxed);
        if site.is_watched.load(Relaxed) {
            sleep(NOTICE).await;
        }
        accepting.abort();
        site.mcp.close();
        site.closed.cancel();
        let drained = timeout(DRAIN_LIMIT, slots.acquire_many(MAX_CONNECTIONS)).await;
        drained.map(drop).map_err(|_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                "calls were still running 30 seconds after the stop",
            )
        })
    }
}

impl Site {
    async fn accept(self: Arc<Self>, listener: TcpListener, slots: Arc<Semaphore>) {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let site = self.clone();
                    tokio::spawn(async move {
                        site.converse(stream).await;
                        drop(slot);
                    });
                }
                // Out of descriptors, most likely. Some will come free.
                Err(_) => sleep(Duration::from_millis(50)).await,
            }
        }
    }

    async fn converse(&self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        // Drops a client that has stopped reading its reply.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, HEADER_TIME.as_millis() as u32);
        let service = hyper::service::service_fn(|request: Request<Incoming>| async {
            let request = request.map(Body::new);
            let mut response = match request.uri().path() {
                "/mcp" => self.mcp.0.respond(request).await,
                "/health" if self.is_leaving.load(Relaxed) => {
                    (StatusCode::SERVICE_UNAVAILABLE, "stopping\n").into_response()
                }
                "/health" => {
                    self.is_watched.store(true, Relaxed);
                    "ok\n".into_response()
                }
                _ => self.routes.clone().call(request).await?,
            };
            if self.is_leaving.load(Relaxed) {
                response
                    .headers_mut()
                    .insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, std::convert::Infallible>(response)
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let closed = self.closed.clone();
        if closed.unless_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
