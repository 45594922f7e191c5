//! How a reply travels: as one JSON object, or at the end of a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::bodies::weighed;
use super::events::{Event, Events};
use crate::message::{INTERNAL_ERROR, METHOD_NOT_FOUND, Reply};

const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) fn json(reply: Reply, slot: OwnedSemaphorePermit, status: StatusCode) -> Response {
    let mut response = Response::new(Body::from(weighed(reply.bytes, slot)));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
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

pub(super) fn event_stream(first: Option<Vec<u8>>, events: Events) -> Response {
    let frame = |message: Vec<u8>| [b"event: message\ndata: ", &*message, b"\n\n"].concat();
    let rest = stream::unfold(Some(events), move |events| async move {
        let mut events = events?;
        match timeout(KEEP_ALIVE, events.next()).await {
            Err(_) => Some((Bytes::from_static(b":\n\n"), Some(events))),
            Ok(Some(Event::Message(message))) => Some((frame(message).into(), Some(events))),
            Ok(Some(Event::Reply(reply, slot))) => Some((weighed(frame(reply.bytes), slot), None)),
            Ok(None) => None,
        }
    });
    let body = Body::from_stream(
        stream::iter([first.map_or(b":\n\n".to_vec(), frame).into()])
            .chain(rest)
            .map(Ok::<_, Infallible>),
    );
    (
        [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache"),
        ],
        [("x-accel-buffering", "no")],
        body,
    )
        .into_response()
}
