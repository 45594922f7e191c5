//! Holds the bodies of requests and replies to the limits on size, time and calls in flight.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Refusal;
use crate::{MAX_MESSAGE_BYTES, weight};

const BODY_TIME: Duration = Duration::from_secs(30);

pub(super) fn slot(slots: &Arc<Semaphore>, weight: u32) -> Result<OwnedSemaphorePermit, Refusal> {
    let busy = |_| {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "too many requests are in flight; try again later",
        )
    };
    slots.clone().try_acquire_many_owned(weight).map_err(busy)
}

pub(super) async fn read_body(
    slots: &Arc<Semaphore>,
    head: &Parts,
    body: Body,
) -> Result<(Vec<u8>, OwnedSemaphorePermit), Refusal> {
    // A web page can post other types without asking the browser's leave.
    let kind = head
        .headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.as_bytes().get(.."application/json".len()));
    if !kind.is_some_and(|kind| kind.eq_ignore_ascii_case(b"application/json")) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the `Content-Type` must be `application/json`",
        ));
    }
    let too_large = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "the body is over the limit of 32 MiB, or was cut off",
        )
    };
    if body.size_hint().lower() > MAX_MESSAGE_BYTES as u64 {
        return Err(too_large());
    }
    let mut held = slot(slots, weight(body.size_hint().lower() as usize))?;
    let read = async {
        let (mut bytes, mut chunks) = (
            Vec::with_capacity(body.size_hint().lower() as usize),
            body.into_data_stream(),
        );
        while let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(
                &chunk
                    .ok()
                    .filter(|it| bytes.len() + it.len() <= MAX_MESSAGE_BYTES)
                    .ok_or_else(too_large)?,
            );
            // A body of unknown length pays for its room as it grows.
            if let more @ 1.. = weight(bytes.len()).saturating_sub(held.num_permits() as u32) {
                held.merge(slot(slots, more)?);
            }
        }
        Ok(bytes)
    };
    let late = |_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive within 30 seconds",
        )
    };
    let bytes: Result<_, Refusal> = timeout(BODY_TIME, read).await.map_err(late)?;
    Ok((bytes?, held))
}

/// A reply that counts as in flight, by its size, until the client has read it.
pub(super) fn weighed(reply: Vec<u8>, mut held: OwnedSemaphorePermit) -> Bytes {
    struct Unread(
        Vec<u8>,
        #[expect(dead_code, reason = "it is held")] OwnedSemaphorePermit,
    );

    impl AsRef<[u8]> for Unread {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    // The reply exists already, so it takes what room is left and is never refused.
    let more = (weight(reply.len()) as usize).saturating_sub(held.num_permits());
    if let more @ 1.. = more.min(held.semaphore().available_permits())
        && let Ok(room) = slot(held.semaphore(), more as u32)
    {
        held.merge(room);
    }
    Bytes::from_owner(Unread(reply, held))
}
