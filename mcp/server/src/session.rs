//! What is open with a client, and the way by which its messages come and go.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use foldhash::HashMap;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use toolbind_registry::{Caller, Cancellation, Person, RelayError, Signal, lock};
use toolbind_wire::{LAST_HANDSHAKE, Params, Reply, Revision, Unreadable};

use crate::profile::ClientProfile;
use crate::updates::{Background, Unsent};

type Answer = Result<Box<RawValue>, RelayError>;

/// One client's stdio connection, or its HTTP session.
#[derive(Default)]
pub(crate) struct Session {
    /// `None` before the handshake.
    pub(crate) profile: Mutex<Option<ClientProfile>>,
    /// The requests in flight, by ID.
    pub(crate) running: Mutex<HashMap<Arc<str>, Cancellation>>,
    /// Our questions that await the client's response, by ID.
    pub(crate) questions: Mutex<HashMap<String, oneshot::Sender<Answer>>>,
    /// By the resource's URI.
    pub(crate) subscriptions: Mutex<BTreeMap<String, Background>>,
    unsent: OnceLock<Arc<Unsent>>,
    /// Where its client listens outside of any request.
    pub(crate) stream: Mutex<Option<Weak<dyn Outlet>>>,
    /// Raised when the client can send nothing more.
    pub(crate) ended: Signal,
    number: OnceLock<u64>,
}

impl Session {
    /// Tells it from every other session of this process, also when that has ended.
    pub(crate) fn number(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        *self.number.get_or_init(|| NEXT.fetch_add(1, Relaxed))
    }

    /// The changes to resources of which its client has yet to hear.
    pub(crate) fn unsent(&self) -> Arc<Unsent> {
        self.unsent.get_or_init(Arc::default).clone()
    }

    /// `None` before the handshake.
    pub(crate) fn revision(&self) -> Option<Revision> {
        lock(&self.profile).as_ref().map(|profile| profile.revision)
    }

    /// Only the later revisions let an error have no ID. Earlier ones get `null`.
    pub(crate) fn refuse(&self, message: Unreadable) -> Reply {
        match message.id {
            Some(id) => message.error.reply(Some(id.get())),
            None if self.revision() >= Some(LAST_HANDSHAKE) => message.error.reply(None),
            None => message.error.reply(Some("null")),
        }
    }
}

/// Where messages go that are not the reply itself.
pub(crate) trait Outlet: Send + Sync {
    /// Sends a message that may be dropped if the client is far behind. Says
    /// whether it was taken.
    fn send(&self, message: Vec<u8>) -> bool;

    /// Sends a message however far behind the client is.
    fn send_always(&self, message: Vec<u8>) -> bool {
        self.send(message)
    }

    /// Whether the client is still there to read.
    fn is_open(&self) -> bool {
        true
    }
}

/// The sender of one message, as its transport knows it.
#[derive(Clone)]
pub(crate) struct Peer {
    pub(crate) session: Arc<Session>,
    /// `None` where a reply must be a single JSON object.
    pub(crate) outlet: Option<Arc<dyn Outlet>>,
    pub(crate) caller: Caller,
    /// Whether it is the only client, and a host that shows its user each tool that it calls.
    pub(crate) is_sole_host: bool,
}

impl Peer {
    pub(crate) fn person(&self) -> Person {
        Person::in_session(self.caller.clone(), self.session.number())
    }
}

/// A message that wants a reply.
pub(crate) struct Request<'a> {
    /// As JSON text.
    pub(crate) id: &'a str,
    pub(crate) params: &'a Params<'a>,
    pub(crate) profile: ClientProfile,
    pub(crate) peer: &'a Peer,
    /// How many calls it counts as.
    pub(crate) bulk: u32,
}

/// Keeps a request in its session's table of those that can be cancelled.
pub(crate) struct Running {
    session: Arc<Session>,
    id: Arc<str>,
}

impl Running {
    pub(crate) fn new(request: &Request, cancellation: &Cancellation) -> Self {
        let session = request.peer.session.clone();
        let id = Arc::<str>::from(request.id);
        lock(&session.running).insert(id.clone(), cancellation.clone());
        Self { session, id }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&self.session.running).remove(&self.id);
    }
}
