//! How a reply travels: as one JSON object, or at the end of a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;
use toolbind_registry::Cancellation;

use super::bodies::weighed;
use crate::job::Job;
use crate::message::{INTERNAL_ERROR, METHOD_NOT_FOUND, Reply};
use crate::session::Outlet;

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) enum Event {
    Message(Vec<u8>),
    /// The slot is held until the reply has been taken.
    /// Boxed, because each request's channel makes room for 32 events at once.
    Reply(Box<(Reply, OwnedSemaphorePermit)>),
}

impl Outlet for mpsc::Sender<Event> {
    fn send(&self, message: Vec<u8>) -> bool {
        self.try_send(Event::Message(message)).is_ok()
    }
}

/// Cancels a job whose client has hung up.
pub(super) struct HangUp(pub(super) Option<Cancellation>);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancellation::cancel);
    }
}

pub(super) fn json(reply: Reply, slot: OwnedSemaphorePermit, status: StatusCode) -> Response {
    let mut response = Response::new(Body::from(weighed(reply.bytes, slot)));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Clients of the handshake generation read an error only under status 200.
pub(super) fn answer(reply: Reply, slot: OwnedSemaphorePermit, is_stateless: bool) -> Response {
    let status = match reply.fault.filter(|_| is_stateless) {
        None | Some(INTERNAL_ERROR) => StatusCode::OK,
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(_) => StatusCode::BAD_REQUEST,
    };
    json(reply, slot, status)
}

pub(super) fn event_stream(
    first: Option<Vec<u8>>,
    events: mpsc::Receiver<Event>,
    hang_up: HangUp,
) -> Response {
    let frame = |message: Vec<u8>| [b"event: message\ndata: ", &*message, b"\n\n"].concat();
    let rest = stream::unfold(Some((events, hang_up)), move |state| async move {
        let (mut events, mut hang_up) = state?;
        match timeout(KEEP_ALIVE, events.recv()).await {
            Err(_) => Some((Bytes::from_static(b":\n\n"), Some((events, hang_up)))),
            Ok(Some(Event::Message(message))) => {
                Some((frame(message).into(), Some((events, hang_up))))
            }
            Ok(Some(Event::Reply(last))) => {
                let (reply, slot) = *last;
                hang_up.0 = None;
                Some((weighed(frame(reply.bytes), slot), None))
            }
            Ok(None) => None,
        }
    });
    let body = Body::from_stream(
        stream::iter([first.map_or(b":\n\n".to_vec(), frame).into()])
            .chain(rest)
            .map(Ok::<_, Infallible>),
    );
    (
        [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")],
        [("x-accel-buffering", "no")],
        body,
    )
        .into_response()
}

/// Runs a job, and sends its reply as the last event.
pub(super) async fn deliver(job: Job, sender: mpsc::Sender<Event>, slot: OwnedSemaphorePermit) {
    if let Some(reply) = job.future.await {
        let _ = mpsc::Sender::send(&sender, Event::Reply(Box::new((reply, slot)))).await;
    }
}
