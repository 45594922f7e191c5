//! Who stands in front of a registry's outside servers.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, OnceLock};

use crate::context::Client;
use crate::sync::{Signal, lock};

type FindDown = Box<dyn Fn() -> BTreeSet<String> + Send + Sync>;

/// Who makes the calls. That decides what a server is told that its client can
/// do, and who hears what belongs to no call.
#[derive(Clone, Default)]
pub enum Audience {
    /// A program that has said nothing of itself.
    #[default]
    Program,
    /// One client, such as that of a stdio server.
    One(Arc<dyn Client>),
    /// Any number of clients, which must learn nothing of each other.
    Many,
}

/// What a registry's server and its bridge tell each other.
pub struct Frontage {
    /// Tells this registry from all others, so that a circle of gateways shows.
    pub id: String,
    /// Set by the bridge, if there is one.
    find_down: OnceLock<FindDown>,
    audience: Mutex<Audience>,
    /// Raised unless a client is expected, and has yet to say what it can do.
    known: Mutex<Signal>,
    resources_changed: Mutex<Signal>,
}

impl Frontage {
    pub(crate) fn new() -> Self {
        let known = Signal::default();
        known.raise();
        Self {
            id: format!("{:016x}", RandomState::new().hash_one(())),
            find_down: OnceLock::new(),
            audience: Mutex::default(),
            known: Mutex::new(known),
            resources_changed: Mutex::default(),
        }
    }

    /// Says that outside servers may come and go, and how to find those that are down.
    pub fn note_bridge(&self, find_down: FindDown) {
        self.find_down.get_or_init(|| find_down);
    }

    /// The outside servers that could not start, or have stopped.
    pub fn servers_that_are_down(&self) -> BTreeSet<String> {
        self.find_down.get().map(|find| find()).unwrap_or_default()
    }

    /// Whether outside servers may come and go.
    pub fn has_bridge(&self) -> bool {
        self.find_down.get().is_some()
    }

    /// Who makes the calls.
    pub fn audience(&self) -> Audience {
        lock(&self.audience).clone()
    }

    /// Says who makes the calls. A server that runs already is not told.
    /// Once there are many clients, none of them becomes the only one.
    pub fn set_audience(&self, audience: Audience) {
        let mut current = lock(&self.audience);
        if !matches!(*current, Audience::Many) {
            *current = audience;
        }
        drop(current);
        lock(&self.known).raise();
    }

    /// Keeps servers from starting until [`set_audience`](Self::set_audience).
    pub fn expect_audience(&self) {
        *lock(&self.known) = Signal::default();
    }

    /// Raised when servers may start.
    pub fn audience_known(&self) -> Signal {
        lock(&self.known).clone()
    }

    /// Raised when a server next says that its list of resources has changed.
    pub fn next_change_of_resources(&self) -> Signal {
        lock(&self.resources_changed).clone()
    }

    /// Passes on that a server's list of resources has changed.
    pub fn announce_change_of_resources(&self) {
        let signal = std::mem::take(&mut *lock(&self.resources_changed));
        signal.raise();
    }
}

impl fmt::Debug for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Program => "Program",
            Self::One(_) => "One",
            Self::Many => "Many",
        })
    }
}

impl fmt::Debug for Frontage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Frontage").field(&self.audience()).finish()
    }
}
