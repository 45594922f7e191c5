//! The model's HTTP server. It passes each request to the test's thread, where the script runs.

use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::oneshot;

/// How the paths of the four streaming APIs end.
const PATHS: [&str; 4] = [
    "/messages",
    "/responses",
    ":streamGenerateContent",
    "/chat/completions",
];

/// A request that waits for its answer.
pub(super) struct Request {
    pub(super) body: Value,
    answer: oneshot::Sender<Vec<Value>>,
}

impl Request {
    /// Streams the events to the host, if it still listens.
    pub(super) fn answer(self, events: Vec<Value>) {
        let _ = self.answer.send(events);
    }
}

/// Serves until it is dropped.
pub(super) struct Endpoint {
    requests: mpsc::Receiver<Request>,
    _alive: oneshot::Sender<()>,
}

impl Endpoint {
    pub(super) fn start(listener: TcpListener) -> Self {
        let (sender, requests) = mpsc::channel();
        let (_alive, dropped) = oneshot::channel();
        let router = Router::new()
            .fallback(pass_on)
            .layer(DefaultBodyLimit::disable())
            .with_state(sender);
        std::thread::spawn(move || serve(listener, router, dropped));
        Self { requests, _alive }
    }

    /// The next request, if one comes soon.
    pub(super) fn poll(&self) -> Option<Request> {
        self.requests.recv_timeout(Duration::from_millis(20)).ok()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(listener: TcpListener, router: Router, dropped: oneshot::Receiver<()>) {
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    let _ = dropped.await;
}

async fn pass_on(State(sender): State<mpsc::Sender<Request>>, uri: Uri, body: Bytes) -> Response {
    if !PATHS.iter().any(|end| uri.path().ends_with(end)) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let Ok(body) = serde_json::from_slice(&body) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let (answer, answered) = oneshot::channel();
    let _ = sender.send(Request { body, answer });
    let Ok(events) = answered.await else {
        return StatusCode::GONE.into_response();
    };

    let mut stream = String::new();
    for event in events {
        if let Some(kind) = event["type"].as_str() {
            stream += &format!("event: {kind}\n");
        }
        stream += &format!("data: {event}\n\n");
    }
    ([(CONTENT_TYPE, "text/event-stream")], stream).into_response()
}
