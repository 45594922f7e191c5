//! What belongs to the request that is driving a call now.

use std::collections::BTreeMap;
use std::task::Waker;

use serde_json::Value;
use toolbind_registry::json::Object;
use toolbind_registry::{Question, Signal};
use toolbind_wire::{is_id, to_value};

use super::state::Answers;
use crate::profile::ClientProfile;
use crate::session::{Peer, Request};

pub(super) struct Round {
    pub(super) peer: Peer,
    pub(super) profile: ClientProfile,
    pub(super) server_closing: Signal,
    /// `null` if the client wants no progress.
    pub(super) progress_token: Value,
    /// What the request has in `_meta` for the far end.
    pub(super) meta: Object,
    pub(super) answers: Answers,
    /// The questions for which the call is to pause, by key.
    pub(super) unanswered: BTreeMap<String, Question>,
    /// How often each key was used in the whole call.
    uses: BTreeMap<String, usize>,
    /// What the client would have needed for a question that was refused.
    pub(super) missing_capability: Option<String>,
    /// The task that drives the call, and those that wait for an answer.
    wakers: Vec<Waker>,
}

impl Round {
    pub(super) fn new(request: &Request, answers: Answers, server_closing: &Signal) -> Self {
        let progress_token = request
            .params
            .meta
            .progress_token
            .filter(|token| is_id(token));
        Self {
            peer: request.peer.clone(),
            profile: request.profile.clone(),
            server_closing: server_closing.clone(),
            progress_token: to_value(progress_token),
            meta: request.params.meta.for_far_end(),
            answers,
            unanswered: BTreeMap::new(),
            uses: BTreeMap::new(),
            missing_capability: None,
            wakers: Vec::new(),
        }
    }

    /// Whether a question has a way to the client.
    pub(super) fn can_ask(&self) -> bool {
        let outlet = self.peer.outlet.as_ref();
        self.profile.is_stateless() || outlet.is_some_and(|outlet| outlet.is_open())
    }

    /// Goes on to the next round, and has the waiting questions look for their answers.
    pub(super) fn advance(&mut self, mut next: Self) {
        next.uses = std::mem::take(&mut self.uses);
        self.wake_all();
        *self = next;
    }

    /// A key that the call uses again gets a number, which makes it a new question.
    pub(super) fn unique_key(&mut self, key: &str) -> String {
        let uses = self.uses.entry(key.into()).or_default();
        *uses += 1;
        match *uses {
            1 => key.into(),
            number => format!("{key}_{number}"),
        }
    }

    pub(super) fn wake_later(&mut self, waker: &Waker) {
        if !self.wakers.iter().any(|known| known.will_wake(waker)) {
            self.wakers.push(waker.clone());
        }
    }

    pub(super) fn wake_all(&mut self) {
        for waker in self.wakers.drain(..) {
            waker.wake();
        }
    }
}
