//! How a reply travels: as one JSON object, or at the end of a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::bodies::{Slot, holding_slot};
use super::events::{Event, Events};
use super::headers::Mode;
use crate::wire::{ErrorCode, Reply};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// An event that says nothing.
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// After a handshake, clients read an error only under status 200.
pub(super) fn json_reply(reply: Reply, slot: Slot, mode: Mode) -> Response {
    let status = match (mode, reply.error) {
        (Mode::Handshake, _) | (_, None | Some(ErrorCode::InternalError)) => StatusCode::OK,
        (Mode::Stateless, Some(ErrorCode::MethodNotFound)) => StatusCode::NOT_FOUND,
        (Mode::Stateless, Some(_)) => StatusCode::BAD_REQUEST,
    };
    json_with_status(reply, slot, status)
}

pub(super) fn json_with_status(reply: Reply, slot: Slot, status: StatusCode) -> Response {
    let mut response = Response::new(Body::from(holding_slot(reply.bytes, slot)));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Without a first message it starts with a comment, so that the headers go out.
pub(super) fn event_stream(first: Option<Vec<u8>>, events: Events) -> Response {
    let first = match first {
        Some(message) => as_event(&message).into(),
        None => COMMENT,
    };
    let chunks = stream::iter([first]).chain(stream::unfold(Some(events), next_chunk));
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
    ];
    let no_proxy_buffering = [("x-accel-buffering", "no")];
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    (headers, no_proxy_buffering, body).into_response()
}

/// The next chunk of the body, and the events that are still to come, if any.
async fn next_chunk(events: Option<Events>) -> Option<(Bytes, Option<Events>)> {
    let mut events = events?;
    let Ok(event) = timeout(KEEP_ALIVE, events.next()).await else {
        return Some((COMMENT, Some(events)));
    };
    Some(match event? {
        Event::Message(message) => (as_event(&message).into(), Some(events)),
        Event::Reply(reply, slot) => (holding_slot(as_event(&reply.bytes), slot), None),
    })
}

fn as_event(message: &[u8]) -> Vec<u8> {
    [b"event: message\ndata: ", message, b"\n\n"].concat()
}
