//! From an HTTP request to a JSON reply, or to a stream of events.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use toolbind_registry::Cancellation;

use super::guard::Guard;
use super::sessions::Sessions;
use super::{Refusal, headers};
use crate::job::Job;
use crate::message::{INTERNAL_ERROR, METHOD_NOT_FOUND, Message, Reply};
use crate::protocol::Step;
use crate::session::{Link, Outlet, STATELESS, Session, Terms, revision};
use crate::{MAX_IN_FLIGHT, MAX_MESSAGE_BYTES, Server, lock, weight};

const SESSION: &str = "mcp-session-id";
const BODY_TIME: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const MAX_STREAMS: usize = 4096;
/// Progress beyond this many unread events is dropped. The reply never is.
const MAX_UNREAD: usize = 256;

pub(crate) struct Endpoint {
    pub(crate) server: Arc<Server>,
    pub(crate) guard: Guard,
    streams: bool,
    sessions: Sessions,
    call_slots: Arc<Semaphore>,
    stream_slots: Arc<Semaphore>,
}

enum Event {
    Message(Vec<u8>),
    /// The slot is held until the reply has been taken.
    Reply(Reply, OwnedSemaphorePermit),
}

impl Outlet for mpsc::Sender<Event> {
    fn send(&self, message: Vec<u8>) -> bool {
        self.try_send(Event::Message(message)).is_ok()
    }
}

/// Cancels a job whose client has hung up.
struct HangUp(Option<Cancellation>);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancellation::cancel);
    }
}

fn slot(slots: &Arc<Semaphore>, weight: u32) -> Result<OwnedSemaphorePermit, Refusal> {
    let busy = |_| {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "too many requests are in flight; try again later",
        )
    };
    slots.clone().try_acquire_many_owned(weight).map_err(busy)
}

fn json(reply: Reply, status: StatusCode) -> Response {
    let mut response = Response::new(Body::from(reply.bytes));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Clients of the handshake generation read an error only under status 200.
fn answer(reply: Reply, is_stateless: bool) -> Response {
    let status = match reply.fault.filter(|_| is_stateless) {
        None | Some(INTERNAL_ERROR) => StatusCode::OK,
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(_) => StatusCode::BAD_REQUEST,
    };
    json(reply, status)
}

fn event_stream(
    first: Option<Vec<u8>>,
    events: mpsc::Receiver<Event>,
    hang_up: HangUp,
) -> Response {
    let frame = |message: Vec<u8>| [b"event: message\ndata: ", &*message, b"\n\n"].concat();
    let rest = stream::unfold(Some((events, hang_up)), move |state| async move {
        let (mut events, mut hang_up) = state?;
        match timeout(KEEP_ALIVE, events.recv()).await {
            Err(_) => Some((b":\n\n".to_vec(), Some((events, hang_up)))),
            Ok(Some(Event::Message(message))) => Some((frame(message), Some((events, hang_up)))),
            Ok(Some(Event::Reply(reply, _slot))) => {
                hang_up.0 = None;
                Some((frame(reply.bytes), None))
            }
            Ok(None) => None,
        }
    });
    let body = Body::from_stream(
        stream::iter([first.map_or(b":\n\n".to_vec(), frame)]).chain(rest).map(Ok::<_, Infallible>),
    );
    (
        [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")],
        [("x-accel-buffering", "no")],
        body,
    )
        .into_response()
}

fn start(job: Job, sender: mpsc::Sender<Event>, slot: OwnedSemaphorePermit) {
    job.spawn(|reply| async move {
        if let Some(reply) = reply {
            let _ = mpsc::Sender::send(&sender, Event::Reply(reply, slot)).await;
        }
    });
}

impl Endpoint {
    pub(crate) fn new(server: Server, guard: Guard, streams: bool) -> Self {
        let (call_slots, stream_slots) =
            (Semaphore::new(MAX_IN_FLIGHT as usize).into(), Semaphore::new(MAX_STREAMS).into());
        Self {
            server: Arc::new(server),
            guard,
            streams,
            sessions: Sessions::default(),
            call_slots,
            stream_slots,
        }
    }

    pub(crate) async fn respond(&self, request: Request) -> Response {
        self.try_respond(request).await.unwrap_or_else(Refusal::into_response)
    }

    async fn try_respond(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let caller = self.guard.admit(&head).await?;
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let id =
            header(SESSION).filter(|_| self.streams && header(headers::VERSION) != Some(STATELESS));
        let session =
            id.map(|id| self.sessions.find(&self.server.seal, &caller, id)).transpose()?;
        let (sender, events) = mpsc::channel(MAX_UNREAD);
        let outlet = self.streams.then(|| Arc::new(sender.clone()) as Arc<dyn Outlet>);
        let link =
            Link { session: session.unwrap_or_default(), outlet, caller, host_approves: false };
        match head.method {
            Method::POST => self.post(&head, body, link, sender, events).await,
            Method::GET
                if id.is_some()
                    && let Some(job) = self.server.session_stream(&link) =>
            {
                let hang_up = HangUp(Some(job.cancellation.clone()));
                start(job, sender, slot(&self.stream_slots, 1)?);
                Ok(event_stream(None, events, hang_up))
            }
            Method::DELETE if id.is_some() => {
                let Session { ended, running, .. } = &*link.session;
                ended.cancel();
                lock(running).values().for_each(Cancellation::cancel);
                Ok(StatusCode::NO_CONTENT.into_response())
            }
            _ => Ok((
                [(ALLOW, "POST")],
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages with POST"),
            )
                .into_response()),
        }
    }

    async fn read_body(
        &self,
        head: &Parts,
        body: Body,
    ) -> Result<(axum::body::Bytes, OwnedSemaphorePermit), Refusal> {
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
        let mut held = slot(&self.call_slots, weight(body.size_hint().lower() as usize))?;
        let read = async {
            let (mut bytes, mut chunks) =
                (Vec::with_capacity(body.size_hint().lower() as usize), body.into_data_stream());
            while let Some(chunk) = chunks.next().await {
                bytes.extend_from_slice(
                    &chunk
                        .ok()
                        .filter(|it| bytes.len() + it.len() <= MAX_MESSAGE_BYTES)
                        .ok_or_else(too_large)?,
                );
                // A body of unknown length pays for its room as it grows.
                if let more @ 1.. = weight(bytes.len()).saturating_sub(held.num_permits() as u32) {
                    held.merge(slot(&self.call_slots, more)?);
                }
            }
            Ok(bytes)
        };
        let late = |_| {
            Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 30 seconds")
        };
        let bytes: Result<_, Refusal> = timeout(BODY_TIME, read).await.map_err(late)?;
        Ok((bytes?.into(), held))
    }

    async fn post(
        &self,
        head: &Parts,
        body: Body,
        mut link: Link,
        sender: mpsc::Sender<Event>,
        mut events: mpsc::Receiver<Event>,
    ) -> Result<Response, Refusal> {
        let (bytes, mut held) = self.read_body(head, body).await?;
        let version = head
            .headers
            .get(headers::VERSION)
            .map(|version| revision(version.to_str().unwrap_or_default()));
        let message = Message::parse(&bytes).ok();
        let request =
            message.as_ref().filter(|message| message.method.is_some() && message.id.is_some());
        let is_stateless = request.is_some_and(|it| it.params.meta.version.is_some())
            || matches!(version, Some(Ok(STATELESS)));
        let checked = match (request, version) {
            (Some(request), _) if is_stateless => {
                headers::check(&self.server, &head.headers, request)
            }
            (_, version) => version.unwrap_or(Ok("2025-03-26")).map(|revision| {
                lock(&link.session.terms).get_or_insert_with(|| Terms::handshake(revision, None));
            }),
        };
        if let Err(fault) = checked {
            return Ok(json(
                fault.reply(request.and_then(|it| it.id).map(|id| id.get())),
                StatusCode::BAD_REQUEST,
            ));
        }
        let method = request.and_then(|request| request.method.as_deref());
        match method {
            Some("initialize") => link.session = Arc::default(),
            Some("subscriptions/listen") => held = slot(&self.stream_slots, 1)?,
            _ => {}
        }
        let step = match &message {
            Some(message) => self.server.handle(message, &link),
            None => self.server.handle_bytes(&bytes, &link),
        };
        let mut job = match step {
            Step::Nothing => return Ok(StatusCode::ACCEPTED.into_response()),
            Step::Reply(reply) if message.is_none() => {
                return Ok(json(reply, StatusCode::BAD_REQUEST));
            }
            Step::Reply(reply) => {
                let terms = lock(&link.session.terms)
                    .clone()
                    .filter(|_| self.streams && method == Some("initialize"));
                let id = terms.map(|terms| {
                    [(SESSION, Sessions::mint(&self.server.seal, &link.caller, &terms))]
                });
                return Ok((id, answer(reply, is_stateless)).into_response());
            }
            Step::Run(job) => job,
        };
        drop(link);
        // Only the stateless generation takes hanging up for a cancellation.
        let mut hang_up = HangUp(is_stateless.then(|| job.cancellation.clone()));
        if !job.may_block
            && let Poll::Ready(reply) = job.try_now()
        {
            match reply {
                Some(reply) if events.is_empty() => {
                    hang_up.0 = None;
                    return Ok(answer(reply, is_stateless));
                }
                // What the tool sent before it finished goes first.
                reply => job.future = Box::pin(std::future::ready(reply)),
            }
        }
        start(job, sender, held);
        Ok(match events.recv().await {
            Some(Event::Reply(reply, _slot)) => {
                hang_up.0 = None;
                answer(reply, is_stateless)
            }
            Some(Event::Message(first)) => event_stream(Some(first), events, hang_up),
            None => StatusCode::ACCEPTED.into_response(),
        })
    }
}
