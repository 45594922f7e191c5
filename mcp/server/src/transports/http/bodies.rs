//! Holds the bodies of requests and replies to the limits on size, time and
//! calls in flight.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::refusal::Refusal;
use crate::limits::{MAX_MESSAGE_BYTES, weight};

const BODY_TIME: Duration = Duration::from_secs(30);

/// Room among the calls or the streams in flight. It is freed on drop.
pub(super) type Slot = OwnedSemaphorePermit;

pub(super) fn take_slot(slots: &Arc<Semaphore>, weight: u32) -> Result<Slot, Refusal> {
    slots.clone().try_acquire_many_owned(weight).map_err(|_| {
        let message = "too many requests are in flight; try again later";
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message)
    })
}

/// How much more room a message of this size needs than its slot has.
fn shortfall(slot: &Slot, message_bytes: usize) -> u32 {
    weight(message_bytes).saturating_sub(slot.num_permits() as u32)
}

pub(super) async fn read_body(
    slots: &Arc<Semaphore>,
    head: &Parts,
    body: Body,
) -> Result<(Vec<u8>, Slot), Refusal> {
    // A web page can post other types without asking the browser's leave.
    if !is_json(head) {
        let message = "the `Content-Type` must be `application/json`";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    let declared_bytes = body.size_hint().lower();
    if declared_bytes > MAX_MESSAGE_BYTES as u64 {
        return Err(too_large());
    }
    let mut slot = take_slot(slots, weight(declared_bytes as usize))?;
    let read = async {
        let mut bytes = Vec::with_capacity(declared_bytes as usize);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(chunk) if bytes.len() + chunk.len() <= MAX_MESSAGE_BYTES => {
                    bytes.extend_from_slice(&chunk);
                }
                _ => return Err(too_large()),
            }
            // A body of unknown length takes its room as it grows.
            let more = shortfall(&slot, bytes.len());
            if more > 0 {
                slot.merge(take_slot(slots, more)?);
            }
        }
        Ok(bytes)
    };
    let Ok(bytes) = timeout(BODY_TIME, read).await else {
        let message = "the body did not arrive within 30 seconds";
        return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message));
    };
    Ok((bytes?, slot))
}

fn is_json(head: &Parts) -> bool {
    const JSON: &[u8] = b"application/json";
    let header = head.headers.get(CONTENT_TYPE);
    let start = header.and_then(|header| header.as_bytes().get(..JSON.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(JSON))
}

fn too_large() -> Refusal {
    let message = "the body is over the limit of 32 MiB, or was cut off";
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}

/// A reply that counts as in flight, by its size, until the client has read it.
pub(super) fn holding_slot(reply: Vec<u8>, mut slot: Slot) -> Bytes {
    // The reply exists already, so it takes what room is left, and is never refused.
    let needed = shortfall(&slot, reply.len());
    if needed > 0 {
        let left = slot.semaphore().available_permits() as u32;
        if let Ok(more) = take_slot(slot.semaphore(), needed.min(left)) {
            slot.merge(more);
        }
    }
    Bytes::from_owner(UnreadReply { reply, _slot: slot })
}

struct UnreadReply {
    reply: Vec<u8>,
    _slot: Slot,
}

impl AsRef<[u8]> for UnreadReply {
    fn as_ref(&self) -> &[u8] {
        &self.reply
    }
}
