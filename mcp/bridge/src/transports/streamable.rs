//! Streamable HTTP. Each message is a POST, and the answer to a request is its
//! response: one JSON object, or a stream of events.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use toolbind_registry::json::Object;
use toolbind_registry::outside::Backoff;
use toolbind_registry::{Signal, lock};
use toolbind_wire::headers::{self, HeaderArgument};
use toolbind_wire::{FromServer, NOT_OUR_ID, STATELESS};

use super::events::{Events, is_event_stream};
use super::failure::Failure;
use super::http::{Http, read_body};

const RESUMING: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
const LISTENING: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(30));
const MAX_FAILED_RESUMPTIONS: u32 = 3;
/// For the end of a stream that has answered, and for the end of a session.
const PARTING_TIME: Duration = Duration::from_secs(1);
/// Some servers send no headers on the session's stream before its first event.
const STREAM_OPENING_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Streamable {
    http: Arc<Http>,
    /// Those of the session: its ID and its revision.
    session_headers: Mutex<HeaderMap>,
    /// By the tool's name.
    header_arguments: Mutex<HashMap<String, Vec<HeaderArgument>>>,
    is_listening: AtomicBool,
    /// Raised when the server has first answered the request for the session's stream.
    stream_answered: Signal,
}

impl Streamable {
    pub(crate) fn new(http: Arc<Http>) -> Self {
        Self {
            http,
            session_headers: Mutex::default(),
            header_arguments: Mutex::default(),
            is_listening: AtomicBool::new(false),
            stream_answered: Signal::default(),
        }
    }

    /// Takes in what the handshake has agreed on. [`listen`](Self::listen) must follow.
    pub(crate) fn begin_session(&self, revision: &str) {
        if let Ok(revision) = HeaderValue::from_str(revision) {
            lock(&self.session_headers).insert(headers::VERSION, revision);
        }
        self.is_listening.store(true, Relaxed);
    }

    pub(crate) fn has_session(&self) -> bool {
        lock(&self.session_headers).contains_key(headers::SESSION)
    }

    pub(crate) fn set_header_arguments(&self, by_tool: HashMap<String, Vec<HeaderArgument>>) {
        *lock(&self.header_arguments) = by_tool;
    }

    pub(crate) fn session_headers(&self) -> HeaderMap {
        lock(&self.session_headers).clone()
    }

    /// The headers in which a stateless request repeats itself.
    pub(crate) fn stateless_headers(&self, method: &str, params: &Object) -> HeaderMap {
        let mut map = HeaderMap::new();
        let mut add = |name: &str, value: &str| {
            let value = HeaderValue::from_str(&headers::encode(value));
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value) {
                map.insert(name, value);
            }
        };
        add(headers::VERSION, STATELESS);
        add(headers::METHOD, method);
        let Some(name) = params.text("name").or_else(|| params.text("uri")) else {
            return map;
        };
        add(headers::NAME, &name);
        if method == "tools/call"
            && let Some(marked) = lock(&self.header_arguments).get(&name)
        {
            let arguments: Value = params.read("arguments").unwrap_or_default();
            for HeaderArgument { header, pointer } in marked {
                match arguments.pointer(pointer) {
                    Some(Value::String(text)) => add(header, text),
                    Some(value) if !value.is_null() => add(header, &value.to_string()),
                    _ => {}
                }
            }
        }
        map
    }

    /// Sends a notification, or an answer of ours.
    pub(crate) async fn post(&self, message: Vec<u8>) -> Result<(), Failure> {
        let posting = self
            .http
            .post(&self.http.url, self.session_headers(), message);
        posting.await.map(drop)
    }

    /// Sends a request, and delivers all that comes back for it.
    pub(crate) async fn exchange(
        &self,
        (id, method): (u64, &str),
        headers: HeaderMap,
        request: Vec<u8>,
        deliver: impl Fn(FromServer),
    ) -> Result<(), Failure> {
        let response = self.http.post(&self.http.url, headers, request).await?;
        if method == "initialize"
            && let Some(session) = response.headers().get(headers::SESSION)
        {
            lock(&self.session_headers).insert(headers::SESSION, session.clone());
        }
        let status = response.status();
        // The answer may then come on the session's own stream.
        if status == StatusCode::ACCEPTED && self.is_listening.load(Relaxed) {
            return Ok(());
        }
        if is_event_stream(&response) {
            return self.read_answer(id, Events::new(response), deliver).await;
        }
        let mut messages = FromServer::read(&read_body(response).await?);
        if let [FromServer::Noise { words, .. }] = &messages[..]
            && !words.is_empty()
        {
            return Err(Failure::Unreadable(words.clone()));
        }
        // The one reply of a response is its request's, whatever ID it has.
        if let [FromServer::Reply { id: given, .. }] = &mut messages[..] {
            *given = Some(id);
        }
        if !deliver_all(id, messages, &deliver) {
            return Err(Failure::Unreadable(format!("HTTP {status} holds no reply")));
        }
        Ok(())
    }

    /// A server may end the stream early, and have us ask for the rest.
    async fn read_answer(
        &self,
        id: u64,
        mut events: Events,
        deliver: impl Fn(FromServer),
    ) -> Result<(), Failure> {
        let mut backoff = RESUMING;
        let mut failures = 0;
        loop {
            let end = match events.next_messages().await {
                Ok(messages) => {
                    if deliver_all(id, messages, &deliver) {
                        break;
                    }
                    backoff.reset();
                    continue;
                }
                Err(end) => end,
            };
            if events.last_id().is_none() || matches!(end, Failure::TooLarge) {
                return Err(end);
            }
            sleep(backoff.next_delay().max(events.retry)).await;
            match self.open_stream(Some(&events)).await {
                Ok(response) => events.resume(response),
                Err(_) if failures < MAX_FAILED_RESUMPTIONS => failures += 1,
                // Whatever the status says, the request itself was taken.
                Err(failure) => return Err(Failure::Broken(failure.to_string())),
            }
        }
        // Only a response that was read to its end leaves the connection for the next.
        let _ = timeout(PARTING_TIME, events.next()).await;
        Ok(())
    }

    async fn open_stream(&self, earlier: Option<&Events>) -> Result<Response, Failure> {
        let mut headers = self.session_headers();
        if let Some(id) = earlier.and_then(Events::last_id) {
            headers.insert("last-event-id", id);
        }
        self.http.get(headers).await
    }

    /// Keeps the session's own stream open, on which comes what belongs to no
    /// request. `reopened` hears when something may have been missed. It gives
    /// the reason when a stream that once worked is refused.
    pub(crate) async fn listen(
        &self,
        deliver: impl Fn(FromServer),
        reopened: impl Fn(),
    ) -> Option<Failure> {
        let mut backoff = LISTENING;
        let mut stream: Option<Events> = None;
        let refusal = loop {
            let opened = Instant::now();
            let response = self.open_stream(stream.as_ref()).await;
            self.stream_answered.raise();
            let wanted_delay = match response {
                Ok(response) if !is_event_stream(&response) => break None,
                Ok(response) => {
                    let events = if let Some(events) = &mut stream {
                        events.resume(response);
                        reopened();
                        events
                    } else {
                        stream.insert(Events::new(response))
                    };
                    events.read(&deliver).await;
                    events.retry
                }
                Err(failure) if may_pass(&failure) => failure.retry_after(),
                Err(failure) => break stream.is_some().then_some(failure),
            };
            sleep(backoff.delay_after(opened.elapsed()).max(wanted_delay)).await;
        };
        self.is_listening.store(false, Relaxed);
        refusal
    }

    /// A server may put a call's question on the session's stream, and drops it
    /// if that is not open yet.
    pub(crate) async fn wait_for_stream(&self) {
        if self.has_session() {
            let _ = timeout(STREAM_OPENING_TIME, self.stream_answered.raised()).await;
        }
    }

    /// Lets the server free what it keeps for us.
    pub(crate) async fn end_session(&self) {
        let headers = std::mem::take(&mut *lock(&self.session_headers));
        if headers.contains_key(headers::SESSION) {
            let ending = self
                .http
                .send(Method::DELETE, &self.http.url, headers, None);
            let _ = timeout(PARTING_TIME, ending).await;
        }
    }
}

/// Says whether one of them is this request's reply. A stream may also carry others'.
fn deliver_all(own_id: u64, messages: Vec<FromServer>, deliver: &impl Fn(FromServer)) -> bool {
    let mut has_reply = false;
    for message in messages {
        if let FromServer::Reply { id, .. } = message {
            has_reply |= id.is_none_or(|id| id == own_id || id == NOT_OUR_ID);
        }
        deliver(message);
    }
    has_reply
}

fn may_pass(failure: &Failure) -> bool {
    match failure.status() {
        Some(status) => matches!(status, 408 | 409 | 429 | 500 | 502..),
        None => !matches!(failure, Failure::Unauthorized(_)),
    }
}
