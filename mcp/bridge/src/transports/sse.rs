//! HTTP+SSE, the transport of 2024-11-05. All that the server sends comes on one
//! stream, whose first event says where to post.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::HeaderMap;

use super::events::{Events, is_event_stream};
use super::failure::Failure;
use super::http::Http;

pub(crate) struct Sse {
    http: Arc<Http>,
    post_url: Url,
}

impl Sse {
    pub(crate) async fn open(http: Arc<Http>) -> Result<(Self, Events), Failure> {
        let response = http.get(HeaderMap::new()).await?;
        if !is_event_stream(&response) {
            return Err(Failure::Unreadable("it is no stream of events".into()));
        }
        let stream_url = response.url().clone();
        let mut events = Events::new(response);
        let address = loop {
            let event = events.next().await?;
            if event.event == "endpoint" {
                break event.data;
            }
        };
        // The entry's headers go along with each post.
        let post_url = stream_url.join(address.trim()).ok();
        match post_url.filter(|url| url.origin() == http.url.origin()) {
            Some(post_url) => Ok((Self { http, post_url }, events)),
            None => Err(Failure::Unreachable(
                "it wants its messages at another origin".into(),
            )),
        }
    }

    pub(crate) async fn post(&self, message: Vec<u8>) -> Result<(), Failure> {
        let posting = self.http.post(&self.post_url, HeaderMap::new(), message);
        posting.await.map(drop)
    }
}
