//! From an HTTP request to a JSON reply, or to a stream of events.

use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::ALLOW;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::value::RawValue;
use toolbind_registry::lock;
use toolbind_registry::outside::Audience;
use toolbind_wire::headers::{SESSION, VERSION};
use toolbind_wire::{Message, STATELESS};

use super::bodies::read_body;
use super::events::{Event, Events, Mailbox, attend};
use super::guard::Guard;
use super::headers::{self, Mode};
use super::refusal::Refusal;
use super::responses::Responses;
use super::room::{Room, Slot};
use super::sessions::{Sessions, new_session_id};
use super::sync_queue::SyncQueue;
use crate::core::Core;
use crate::job::{Action, Job};
use crate::limits::MAX_IN_FLIGHT;
use crate::methods;
use crate::session::{Peer, Session};

const MAX_STREAMS: usize = 4096;

pub(super) struct Endpoint {
    pub(super) core: Arc<Core>,
    guard: Guard,
    /// Whether it has event streams and sessions.
    streams: bool,
    sessions: Sessions,
    sync_queue: Arc<SyncQueue>,
    room_for_calls: Room,
    room_for_streams: Room,
    responses: Responses,
}

impl Endpoint {
    pub(super) fn new(core: Arc<Core>, guard: Guard, streams: bool) -> Self {
        core.registry.frontage().set_audience(Audience::Many);
        Self {
            core,
            guard,
            streams,
            sessions: Sessions::default(),
            sync_queue: Arc::default(),
            room_for_calls: Room::new(MAX_IN_FLIGHT as usize),
            room_for_streams: Room::new(MAX_STREAMS),
            responses: Responses::default(),
        }
    }

    pub(super) async fn respond(&self, request: Request) -> Response {
        self.try_respond(request)
            .await
            .unwrap_or_else(Refusal::into_response)
    }

    async fn try_respond(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let caller = self.guard.admit(&head).await?;
        let session_id = self.session_id(&head);
        let session = match session_id {
            Some(id) => self.sessions.find(&self.core.calls.signer, &caller, id)?,
            None => Arc::default(),
        };
        let mailbox = Arc::<Mailbox>::default();
        let peer = Peer {
            session,
            outlet: if self.streams {
                Some(mailbox.clone())
            } else {
                None
            },
            caller,
            is_sole_host: false,
        };
        match head.method {
            Method::POST => self.post(&head, body, peer, mailbox).await,
            Method::GET
                if session_id.is_some()
                    && let Some(job) = methods::session_stream(&self.core, &peer) =>
            {
                let slot = self.room_for_streams.take_slot()?;
                let (mut events, task) = Events::of(job, mailbox, slot);
                events.cancel_on_hang_up();
                tokio::spawn(task);
                Ok(self.responses.event_stream(None, events))
            }
            Method::DELETE if session_id.is_some() => {
                end_session(&peer.session);
                Ok(StatusCode::NO_CONTENT.into_response())
            }
            _ => {
                let refusal = Refusal::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "send MCP messages with POST",
                );
                Ok(([(ALLOW, "POST")], refusal).into_response())
            }
        }
    }

    fn session_id<'a>(&self, head: &'a Parts) -> Option<&'a str> {
        let is_stateless = head
            .headers
            .get(VERSION)
            .is_some_and(|version| version == STATELESS);
        if !self.streams || is_stateless {
            return None;
        }
        head.headers.get(SESSION)?.to_str().ok()
    }

    async fn post(
        &self,
        head: &Parts,
        body: Body,
        mut peer: Peer,
        mailbox: Arc<Mailbox>,
    ) -> Result<Response, Refusal> {
        self.responses.unread.make_room()?;
        let (bytes, mut slot) = read_body(&self.room_for_calls, head, body).await?;
        // `None` for a batch too.
        let message = Message::parse(&bytes).ok();
        let request = message
            .as_ref()
            .filter(|message| message.method.is_some() && message.id.is_some());
        let mode = match headers::check(&self.core, &head.headers, request, &peer.session) {
            Ok(mode) => mode,
            Err(error) => {
                let id = request.and_then(|request| request.id).map(RawValue::get);
                return Ok(self.responses.json_with_status(
                    error.reply(id),
                    slot,
                    StatusCode::BAD_REQUEST,
                ));
            }
        };
        let method = request.and_then(|request| request.method.as_deref());
        match method {
            Some("initialize") => peer.session = Arc::default(),
            Some("subscriptions/listen") => {
                slot = self.room_for_streams.take_slot()?;
                self.room_for_streams.grow(&mut slot, bytes.len())?;
            }
            _ => {}
        }

        let action = match &message {
            Some(message) => methods::handle(&self.core, message, &peer),
            None => methods::handle_bytes(&self.core, &bytes, &peer),
        };
        match action {
            Action::Nothing => Ok(StatusCode::ACCEPTED.into_response()),
            Action::Reply(reply) if message.is_none() => {
                Ok(self
                    .responses
                    .json_with_status(reply, slot, StatusCode::BAD_REQUEST))
            }
            action if method == Some("initialize") => {
                Ok(self.open_session(action, &peer, slot, mode).await)
            }
            Action::Reply(reply) => Ok(self.responses.json(reply, slot, mode)),
            Action::Run(job) => {
                let cancellation = job.cancellation.clone();
                match self.run(job, mailbox, slot, mode).await {
                    Some(response) => Ok(response),
                    // A batch of notifications has no reply either.
                    None if cancellation.is_cancelled() || request.is_none() => {
                        Ok(StatusCode::ACCEPTED.into_response())
                    }
                    None => {
                        let message = "the server stopped during the call, which may have run";
                        Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, message))
                    }
                }
            }
        }
    }

    /// Responds to `initialize`, which may have to wait for outside servers.
    async fn open_session(&self, action: Action, peer: &Peer, slot: Slot, mode: Mode) -> Response {
        let Some(reply) = action.into_reply().await else {
            return StatusCode::ACCEPTED.into_response();
        };
        let id = self
            .streams
            .then(|| new_session_id(&self.core.calls.signer, peer));
        let header = id.flatten().map(|id| [(SESSION, id)]);
        (header, self.responses.json(reply, slot, mode)).into_response()
    }

    /// Responds with JSON if the job's first event is its reply, and with a
    /// stream if it sends something before. `None` if it ends without either.
    async fn run(
        &self,
        mut job: Job,
        mailbox: Arc<Mailbox>,
        mut slot: Slot,
        mode: Mode,
    ) -> Option<Response> {
        let may_block = job.may_block;
        // After a handshake, only a notification cancels a call.
        let cancels_on_hang_up = mode == Mode::Stateless;
        if !may_block {
            let reply;
            (reply, job, slot) = attend(job, slot, &mailbox, cancels_on_hang_up).await;
            match reply {
                Poll::Ready(Some(reply)) if mailbox.close_if_empty() => {
                    return Some(self.responses.json(reply, slot, mode));
                }
                // What the tool sent before it finished has to go first.
                Poll::Ready(reply) => job.future = Box::pin(std::future::ready(reply)),
                Poll::Pending => {}
            }
        }
        let (mut events, task) = Events::of(job, mailbox, slot);
        if cancels_on_hang_up {
            events.cancel_on_hang_up();
        }
        if may_block {
            self.sync_queue.run(Box::pin(task));
        } else {
            tokio::spawn(task);
        }
        Some(match events.next().await? {
            Event::Reply(reply, slot) => self.responses.json(reply, slot, mode),
            Event::Message(first) => self.responses.event_stream(Some(first), events),
        })
    }
}

fn end_session(session: &Session) {
    session.ended.raise();
    lock(&session.subscriptions).clear();
    for cancellation in lock(&session.running).values() {
        cancellation.cancel();
    }
}
