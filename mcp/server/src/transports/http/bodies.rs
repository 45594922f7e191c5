//! Holds the body of a request to the limits on size, time and room.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use futures_util::StreamExt;
use tokio::time::timeout;

use super::refusal::Refusal;
use super::room::{Room, Slot};
use crate::limits::{MAX_MESSAGE_BYTES, SMALL_BYTES};

const BODY_TIME: Duration = Duration::from_secs(30);

pub(super) async fn read_body(
    room: &Room,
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
    let mut slot = room.take_slot()?;
    let read = async {
        // Room goes to the bytes that arrive. To declare a length costs a client nothing.
        let mut bytes = Vec::with_capacity(SMALL_BYTES.min(declared_bytes as usize));
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(chunk) if bytes.len() + chunk.len() <= MAX_MESSAGE_BYTES => {
                    room.grow(&mut slot, bytes.len() + chunk.len())?;
                    bytes.extend_from_slice(&chunk);
                }
                _ => return Err(too_large()),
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
