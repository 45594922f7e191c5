//! Sends requests over any transport, and matches their replies.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Notify, Semaphore, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};
use toolbind_files::Folders;
use toolbind_registry::json::Object;
use toolbind_registry::outside::{Audience, Frontage, OnUpdate};
use toolbind_registry::{Signal, lock};
use toolbind_wire::write;

use super::capabilities;
use super::explainer::Explainer;
use super::inbox::{Inbox, Outcome, Purpose};
use super::url_questions::UrlQuestions;
use crate::spec::Generation;
use crate::transports::{Failure, Input, Sse, Streamable};

/// How many of our notifications and answers may be on their way over HTTP.
const MAX_POSTS: usize = 256;
const POST_TIME: Duration = Duration::from_secs(30);

/// What a connection needs of the program around it.
pub(crate) struct Surroundings {
    pub(crate) folders: Folders,
    pub(crate) frontage: Arc<Frontage>,
    /// Whether the server is kept from the client outside of calls, as a denied one is.
    pub(crate) is_shut_out: Box<dyn Fn() -> bool + Send + Sync>,
    /// Whether it is started in order to be recorded, which needs all that it has.
    pub(crate) is_locking: bool,
    /// Whether it is told that its client can do everything, so that it lists all its tools.
    pub(crate) claims_everything: bool,
}

impl Surroundings {
    pub(super) fn audience(&self) -> Audience {
        match self.frontage.audience() {
            Audience::One(_) if (self.is_shut_out)() => Audience::Program,
            audience => audience,
        }
    }

    /// What the server is told that its client can do.
    pub(super) fn capabilities(&self) -> Object {
        if self.claims_everything {
            return capabilities::everything();
        }
        capabilities::of_audience(&self.audience())
    }
}

pub(super) enum Transport {
    Pipes(Arc<Input>),
    Streamable(Streamable),
    Sse(Sse),
}

/// How far a server has got with asking for the client's roots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Roots {
    /// No call need wait for them.
    Settled,
    Asking,
    /// It asked when only a call could have carried the question.
    Missed,
    /// It has just got them.
    Given,
}

/// Someone who hears of changes to a resource.
pub(super) struct Listener {
    pub(super) uri: String,
    pub(super) on_update: OnUpdate,
    /// Raised when a stateless server has agreed.
    pub(super) acknowledged: Signal,
}

pub(super) struct Link {
    pub(super) transport: Transport,
    pub(super) inbox: Mutex<Inbox>,
    pub(super) explainer: Explainer,
    pub(super) surroundings: Arc<Surroundings>,
    pub(super) runtime: Handle,
    pub(super) call_time: Duration,
    /// Unset until the server has answered.
    pub(super) generation: OnceLock<Generation>,
    /// Raised when it takes no new call. Its background work then ends.
    pub(super) closed: Signal,
    /// Raised when its calls in flight are over too.
    pub(super) ended: Signal,
    /// How often the server has said that its list of resources has changed.
    pub(super) resource_changes: AtomicU64,
    pub(super) lists_changed: Notify,
    /// By the ID of the request that subscribed.
    pub(super) listeners: Mutex<HashMap<u64, Listener>>,
    /// The server's open questions, by ID. Each signal withdraws its question.
    pub(super) questions: Mutex<HashMap<String, Signal>>,
    pub(super) url_questions: Mutex<UrlQuestions>,
    pub(super) roots: watch::Sender<Roots>,
    /// The start of this second, and how many notifications were passed on in it.
    pub(super) passed_on: Mutex<(Instant, u32)>,
    pub(super) is_probing: AtomicBool,
    posts: Arc<Semaphore>,
}

impl Link {
    pub(super) fn new(
        transport: Transport,
        explainer: Explainer,
        surroundings: Arc<Surroundings>,
        call_time: Duration,
    ) -> Self {
        Self {
            transport,
            inbox: Mutex::default(),
            explainer,
            surroundings,
            runtime: Handle::current(),
            call_time,
            generation: OnceLock::new(),
            closed: Signal::default(),
            ended: Signal::default(),
            resource_changes: AtomicU64::new(0),
            lists_changed: Notify::new(),
            listeners: Mutex::default(),
            questions: Mutex::default(),
            url_questions: Mutex::default(),
            roots: watch::Sender::new(Roots::Settled),
            passed_on: Mutex::new((Instant::now(), 0)),
            is_probing: AtomicBool::new(false),
            posts: Arc::new(Semaphore::new(MAX_POSTS)),
        }
    }

    pub(super) fn is_stateless(&self) -> bool {
        self.generation.get() == Some(&Generation::Stateless)
    }

    /// Makes room for a request, which has its ID from now on.
    pub(super) fn prepare(self: &Arc<Self>, purpose: Purpose) -> Flight {
        let mut inbox = lock(&self.inbox);
        let is_call = matches!(purpose, Purpose::Call(_));
        let may_be_cancelled = is_call || matches!(purpose, Purpose::Listening);
        let (id, reply) = inbox.add(purpose);
        Flight {
            link: self.clone(),
            id,
            reply,
            is_busy: inbox.has_several(),
            may_be_cancelled,
            call_started: is_call.then(Instant::now),
            is_open: false,
            exchange: None,
        }
    }

    /// Sends a request of our own.
    pub(super) fn start(
        self: &Arc<Self>,
        purpose: Purpose,
        method: &'static str,
        params: Object,
    ) -> Flight {
        let mut flight = self.prepare(purpose);
        flight.send_own(method, params);
        flight
    }

    /// Sends a request of our own, and waits for its result.
    pub(super) async fn request(self: &Arc<Self>, method: &'static str, params: Object) -> Outcome {
        self.start(Purpose::Own, method, params).reply().await
    }

    pub(super) fn notify(self: &Arc<Self>, method: &str, params: &Object) {
        lock(&self.inbox).note_notification();
        self.send_soon(write::notification(method, params));
    }

    /// Sends a message that gets no reply. If the server is far behind, it is dropped.
    pub(super) fn send_soon(self: &Arc<Self>, message: Vec<u8>) {
        if let Transport::Pipes(input) = &self.transport {
            let _ = input.send(message, false);
        } else if let Ok(room) = self.posts.clone().try_acquire_owned() {
            let link = self.clone();
            self.runtime.spawn(async move {
                let _ = timeout(POST_TIME, link.send(message)).await;
                drop(room);
            });
        }
    }

    /// Like [`send_soon`](Self::send_soon), but no later message overtakes it.
    pub(super) async fn send(&self, message: Vec<u8>) -> Result<(), Failure> {
        match &self.transport {
            Transport::Pipes(input) => input.send(message, false),
            Transport::Streamable(streamable) => streamable.post(message).await,
            Transport::Sse(sse) => sse.post(message).await,
        }
    }

    /// Runs `work` on our runtime, until the link closes.
    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let closed = self.closed.clone();
        self.runtime
            .spawn(async move { closed.unless_raised(work).await });
    }

    /// Runs work that calls in flight may need, until the link ends.
    pub(super) fn spawn_for_calls(
        &self,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> AbortHandle {
        let ended = self.ended.clone();
        let task = self
            .runtime
            .spawn(async move { ended.unless_raised(work).await });
        task.abort_handle()
    }

    /// Like tokio's `timeout`, but on any executor.
    pub(super) fn within<F: Future>(&self, limit: Duration, work: F) -> tokio::time::Timeout<F> {
        let _runtime = self.runtime.enter();
        timeout(limit, work)
    }

    pub(super) async fn pause(&self, time: Duration) {
        let _ = self.within(time, std::future::pending::<()>()).await;
    }

    /// Fails all requests, and has the server's process end.
    pub(super) fn end(&self, why: Failure) {
        self.closed.raise();
        self.ended.raise();
        lock(&self.inbox).end(why);
        if let Some(process) = &self.explainer.process {
            process.begin_stop();
        }
    }
}

/// One request. Dropping it tells the server that the reply is no longer wanted.
pub(super) struct Flight {
    link: Arc<Link>,
    pub(super) id: u64,
    reply: oneshot::Receiver<Outcome>,
    is_busy: bool,
    may_be_cancelled: bool,
    /// Only a caller's request has this.
    call_started: Option<Instant>,
    /// Whether it was sent, and its reply has not been taken.
    is_open: bool,
    /// The task that holds its HTTP request.
    exchange: Option<AbortHandle>,
}

impl Flight {
    /// Adds what a stateless server wants in every request.
    pub(super) fn send_own(&mut self, method: &'static str, mut params: Object) {
        if self.link.is_stateless() || method == "server/discover" {
            let mut meta = Object::default();
            capabilities::add_stateless_meta(&mut meta, &self.link.surroundings.capabilities());
            params.set_object("_meta", &meta);
        }
        self.send(method, &params);
    }

    pub(super) fn send(&mut self, method: &'static str, params: &Object) {
        let id = self.id;
        let request = write::request(id, method, params);
        self.is_open = true;
        let headers = match &self.link.transport {
            Transport::Pipes(input) => {
                if let Err(failure) = input.send(request, self.is_busy) {
                    self.link.end(failure);
                }
                return;
            }
            Transport::Streamable(it)
                if self.link.is_stateless() || method == "server/discover" =>
            {
                it.stateless_headers(method, params)
            }
            Transport::Streamable(it) => it.session_headers(),
            Transport::Sse(_) => Default::default(),
        };
        // A task of its own goes on while the call is paused, and on any executor.
        let link = self.link.clone();
        let exchange = self.link.spawn_for_calls(async move {
            let sent = if let Transport::Streamable(streamable) = &link.transport {
                let deliver = |message| link.receive(message, Some(id));
                streamable
                    .exchange((id, method), headers, request, deliver)
                    .await
            } else {
                link.send(request).await
            };
            if let Err(failure) = sent {
                link.fail(id, failure);
            }
        });
        self.exchange = Some(exchange);
    }

    /// Dropping the future loses nothing.
    pub(super) async fn reply(&mut self) -> Outcome {
        let outcome = (&mut self.reply).await;
        self.is_open = false;
        let outcome = outcome.unwrap_or(Err(Failure::Ended));
        if let (Err(Failure::Unreadable(_)), Some(exchange)) = (&outcome, &self.exchange) {
            exchange.abort();
        }
        outcome
    }
}

impl Drop for Flight {
    fn drop(&mut self) {
        if self.reply.is_terminated() || !lock(&self.link.inbox).give_up(self.id) || !self.is_open {
            return;
        }
        if let Some(exchange) = &self.exchange {
            exchange.abort();
        }
        // Over stateless HTTP, hanging up is what cancels.
        let has_hung_up = self.exchange.is_some() && self.link.is_stateless();
        if self.may_be_cancelled && !has_hung_up {
            let params = Object::default().with("requestId", self.id);
            self.link.notify("notifications/cancelled", &params);
        }
        if let Some(started) = self.call_started {
            self.link.check_for_freeze(started);
        }
    }
}
