//! From an HTTP request to a JSON reply, or to a stream of events.

use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::ALLOW;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;
use toolbind_registry::Cancellation;

use super::bodies::{read_body, slot};
use super::events::{Event, Events, Mailbox};
use super::guard::Guard;
use super::lane::Lane;
use super::responses::{answer, event_stream, json};
use super::sessions::Sessions;
use super::{Refusal, headers};
use crate::message::Message;
use crate::protocol::Step;
use crate::session::{Link, Outlet, STATELESS, Session, Terms, revision};
use crate::{MAX_IN_FLIGHT, Server, lock, weight};

const SESSION: &str = "mcp-session-id";
const MAX_STREAMS: usize = 4096;

pub(crate) struct Endpoint {
    pub(crate) server: Arc<Server>,
    pub(crate) guard: Guard,
    streams: bool,
    sessions: Sessions,
    lane: Arc<Lane>,
    call_slots: Arc<Semaphore>,
    stream_slots: Arc<Semaphore>,
}

impl Endpoint {
    pub(crate) fn new(server: Server, guard: Guard, streams: bool) -> Self {
        let (call_slots, stream_slots) = (
            Semaphore::new(MAX_IN_FLIGHT as usize).into(),
            Semaphore::new(MAX_STREAMS).into(),
        );
        Self {
            server: Arc::new(server),
            guard,
            streams,
            sessions: Sessions::default(),
            lane: Arc::default(),
            call_slots,
            stream_slots,
        }
    }

    pub(crate) async fn respond(&self, request: Request) -> Response {
        self.try_respond(request)
            .await
            .unwrap_or_else(Refusal::into_response)
    }

    async fn try_respond(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let caller = self.guard.admit(&head).await?;
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let id =
            header(SESSION).filter(|_| self.streams && header(headers::VERSION) != Some(STATELESS));
        let session = id
            .map(|id| self.sessions.find(&self.server.seal, &caller, id))
            .transpose()?;
        let mailbox = Arc::<Mailbox>::default();
        let outlet = self.streams.then(|| mailbox.clone() as Arc<dyn Outlet>);
        let link = Link {
            session: session.unwrap_or_default(),
            outlet,
            caller,
            host_approves: false,
        };
        match head.method {
            Method::POST => self.post(&head, body, link, mailbox).await,
            Method::GET
                if id.is_some()
                    && let Some(job) = self.server.session_stream(&link) =>
            {
                let (events, task) = Events::of(job, mailbox, slot(&self.stream_slots, 1)?, true);
                tokio::spawn(task);
                Ok(event_stream(None, events))
            }
            Method::DELETE if id.is_some() => {
                let Session { ended, running, .. } = &*link.session;
                ended.cancel();
                lock(running).values().for_each(Cancellation::cancel);
                Ok(StatusCode::NO_CONTENT.into_response())
            }
            _ => Ok((
                [(ALLOW, "POST")],
                Refusal::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "send MCP messages with POST",
                ),
            )
                .into_response()),
        }
    }

    async fn post(
        &self,
        head: &Parts,
        body: Body,
        mut link: Link,
        mailbox: Arc<Mailbox>,
    ) -> Result<Response, Refusal> {
        let (bytes, mut held) = read_body(&self.call_slots, head, body).await?;
        let version = head
            .headers
            .get(headers::VERSION)
            .map(|version| revision(version.to_str().unwrap_or_default()));
        let message = Message::parse(&bytes).ok();
        let request = message
            .as_ref()
            .filter(|message| message.method.is_some() && message.id.is_some());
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
                held,
                StatusCode::BAD_REQUEST,
            ));
        }
        let method = request.and_then(|request| request.method.as_deref());
        match method {
            Some("initialize") => link.session = Arc::default(),
            Some("subscriptions/listen") => held = slot(&self.stream_slots, weight(bytes.len()))?,
            _ => {}
        }
        let step = match &message {
            Some(message) => self.server.handle(message, &link),
            None => self.server.handle_bytes(&bytes, &link),
        };
        let mut job = match step {
            Step::Nothing => return Ok(StatusCode::ACCEPTED.into_response()),
            Step::Reply(reply) if message.is_none() => {
                return Ok(json(reply, held, StatusCode::BAD_REQUEST));
            }
            Step::Reply(reply) => {
                let terms = lock(&link.session.terms)
                    .clone()
                    .filter(|_| self.streams && method == Some("initialize"));
                let id = terms.map(|terms| {
                    [(
                        SESSION,
                        Sessions::mint(&self.server.seal, &link.caller, &terms),
                    )]
                });
                return Ok((id, answer(reply, held, is_stateless)).into_response());
            }
            Step::Run(job) => job,
        };
        drop(link);
        if !job.may_block
            && let Poll::Ready(reply) = job.try_now()
        {
            match reply {
                Some(reply) if mailbox.close_if_empty() => {
                    return Ok(answer(reply, held, is_stateless));
                }
                // What the tool sent before it finished goes first.
                reply => job.future = Box::pin(std::future::ready(reply)),
            }
        }
        let (cancellation, is_request) = (job.cancellation.clone(), method.is_some());
        let may_block = job.may_block;
        // Only the stateless generation takes hanging up for a cancellation.
        let (mut events, task) = Events::of(job, mailbox, held, is_stateless);
        if may_block {
            self.lane.run(Box::pin(task));
        } else {
            tokio::spawn(task);
        }
        Ok(match events.next().await {
            Some(Event::Reply(reply, slot)) => answer(reply, slot, is_stateless),
            Some(Event::Message(first)) => event_stream(Some(first), events),
            None if is_request && !cancellation.is_cancelled() => {
                let message = "the server stopped during the call, which may have run";
                return Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message));
            }
            None => StatusCode::ACCEPTED.into_response(),
        })
    }
}
