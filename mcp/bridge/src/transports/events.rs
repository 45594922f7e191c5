//! A response that is a stream of events.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use tokio::task::coop;
use toolbind_wire::FromServer;

use super::failure::{Failure, MAX_MESSAGE_BYTES};
use super::http::header;

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = header(response, CONTENT_TYPE).unwrap_or_default();
    kind.to_ascii_lowercase().starts_with("text/event-stream")
}

pub(crate) struct Events {
    response: Response,
    chunk: Bytes,
    decoder: SseDecoder,
    /// How long the server wants us to wait before we come back.
    pub(super) retry: Duration,
}

impl Events {
    pub(super) fn new(response: Response) -> Self {
        let limit = NonZeroUsize::new(MAX_MESSAGE_BYTES).expect("the limit is not zero");
        Self {
            response,
            chunk: Bytes::new(),
            decoder: SseDecoder::with_limit(limit),
            retry: Duration::ZERO,
        }
    }

    /// Goes on with a response that takes up where the last one ended.
    pub(super) fn resume(&mut self, response: Response) {
        self.response = response;
        self.chunk.clear();
        self.decoder.reconnect();
    }

    pub(super) fn last_id(&self) -> Option<HeaderValue> {
        let id = self.decoder.last_event_id().filter(|id| !id.is_empty())?;
        HeaderValue::from_str(id).ok()
    }

    /// The end of the stream is [`Failure::Ended`].
    pub(super) async fn next(&mut self) -> Result<MessageEvent, Failure> {
        loop {
            // A flood must leave the other servers their turn.
            coop::consume_budget().await;
            match self.decoder.next(&mut self.chunk) {
                Some(Ok(SseEvent::Message(event))) => return Ok(event),
                Some(Ok(SseEvent::Retry(millis))) => {
                    self.retry = Duration::from_millis(millis.into());
                }
                Some(Err(_)) => return Err(Failure::TooLarge),
                None => self.chunk = self.response.chunk().await?.ok_or(Failure::Ended)?,
            }
        }
    }

    /// The messages of the next event that has any.
    pub(super) async fn next_messages(&mut self) -> Result<Vec<FromServer>, Failure> {
        loop {
            let event = self.next().await?;
            if event.event == "message" && !event.data.trim_ascii().is_empty() {
                return Ok(FromServer::read(event.data.as_bytes()));
            }
        }
    }

    /// Delivers each message, and then says why there are no more.
    pub(crate) async fn read(&mut self, deliver: impl Fn(FromServer)) -> Failure {
        loop {
            match self.next_messages().await {
                Ok(messages) => {
                    for message in messages {
                        deliver(message);
                    }
                }
                Err(end) => return end,
            }
        }
    }
}
