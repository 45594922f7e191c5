//! How a reply travels: as one JSON object, or at the end of a stream of events.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;
use toolbind_wire::{ErrorCode, Reply, write};

use super::events::{Event, Events};
use super::headers::Mode;
use super::room::Slot;
use super::unread::UnreadReplies;
use crate::limits::SMALL_BYTES;

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// An event that says nothing.
const COMMENT: &[u8] = b":\n\n";

/// Makes one endpoint's responses.
#[derive(Clone, Default)]
pub(super) struct Responses {
    pub(super) unread: Arc<UnreadReplies>,
}

impl Responses {
    /// After a handshake, clients read an error only under status 200.
    pub(super) fn json(&self, reply: Reply, slot: Slot, mode: Mode) -> Response {
        let status = match (mode, reply.error) {
            (Mode::Handshake, _) | (_, None | Some(ErrorCode::InternalError)) => StatusCode::OK,
            (Mode::Stateless, Some(ErrorCode::MethodNotFound)) => StatusCode::NOT_FOUND,
            (Mode::Stateless, Some(_)) => StatusCode::BAD_REQUEST,
        };
        self.json_with_status(reply, slot, status)
    }

    pub(super) fn json_with_status(
        &self,
        reply: Reply,
        slot: Slot,
        status: StatusCode,
    ) -> Response {
        let length = reply.bytes.len();
        let mut response = Response::new(self.body(reply.bytes, slot));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // A small body knows its own length.
        if length > SMALL_BYTES {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        response
    }

    /// A reply counts as in flight until the client has read it.
    fn body(&self, reply: Vec<u8>, mut slot: Slot) -> Body {
        slot.release_bulk();
        if reply.len() > SMALL_BYTES {
            return Body::from_stream(self.unread.keep(reply, slot));
        }
        Bytes::from_owner(SmallReply { reply, _slot: slot }).into()
    }

    /// Without a first message it starts with a comment, so that the headers go out.
    pub(super) fn event_stream(&self, first: Option<Vec<u8>>, events: Events) -> Response {
        let first = match first {
            Some(message) => write::event(message).into(),
            None => Body::from(COMMENT),
        };
        let responses = self.clone();
        let rest = stream::unfold(Some(events), move |events| {
            responses.clone().next_part(events)
        });
        let chunks = stream::iter([first])
            .chain(rest)
            .flat_map(Body::into_data_stream);
        let headers = [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache"),
        ];
        let no_proxy_buffering = [("x-accel-buffering", "no")];
        (headers, no_proxy_buffering, Body::from_stream(chunks)).into_response()
    }

    /// The next part of the body, and the events that are still to come, if any.
    async fn next_part(self, events: Option<Events>) -> Option<(Body, Option<Events>)> {
        let mut events = events?;
        let Ok(event) = timeout(KEEP_ALIVE, events.next()).await else {
            return Some((COMMENT.into(), Some(events)));
        };
        Some(match event? {
            Event::Message(message) => (write::event(message).into(), Some(events)),
            Event::Reply(reply, slot) => (self.body(write::event(reply.bytes), slot), None),
        })
    }
}

struct SmallReply {
    reply: Vec<u8>,
    _slot: Slot,
}

impl AsRef<[u8]> for SmallReply {
    fn as_ref(&self) -> &[u8] {
        &self.reply
    }
}
