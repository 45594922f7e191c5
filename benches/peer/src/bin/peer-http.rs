//! rmcp over HTTP at its best: no sessions, JSON replies, no Nagle delay. It prints its address.
//!
//! The argument `one-thread` picks the current-thread runtime. With `bare`, axum only sends each
//! body back.

use std::sync::Arc;

use axum::routing::{any_service, post};
use axum::serve::ListenerExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::runtime::Builder;

fn has(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}

async fn serve() -> bench_peer::Outcome {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_max_request_body_bytes(32 << 20)
        .with_json_response(true);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(|| Ok(bench_peer::Tools), sessions, config);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    let route = if has("bare") {
        post(async |body: String| body)
    } else {
        any_service(service)
    };
    let app = axum::Router::new().route("/mcp", route);
    Ok(axum::serve(listener, app).await?)
}

fn main() -> bench_peer::Outcome {
    let mut builder = if has("one-thread") {
        Builder::new_current_thread()
    } else {
        Builder::new_multi_thread()
    };
    let runtime = builder.enable_all().build()?;
    runtime.block_on(serve())
}
