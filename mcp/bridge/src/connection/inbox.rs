//! The requests that wait for their replies, and whose they are.
//!
//! Only a message on a request's own HTTP response says which call it is for.
//! Any other is passed on only if it cannot be another person's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;
use toolbind_registry::Person;
use toolbind_registry::json::Object;
use toolbind_wire::ErrorCode;

use super::active_call::ActiveCall;
use crate::transports::Failure;

/// How long a server may go on with a call that has ended for us.
const DOUBT_TIME: Duration = Duration::from_secs(600);

pub(super) type Outcome = Result<Object, Failure>;

/// What a request is for.
#[derive(Clone)]
pub(super) enum Purpose {
    Call(Arc<ActiveCall>),
    /// `server/discover`, which many servers do not know.
    Probe,
    /// `subscriptions/listen`, which stays open.
    Listening,
    /// Any other of our own.
    Own,
}

struct Waiting {
    reply: oneshot::Sender<Outcome>,
    purpose: Purpose,
    /// Whether it is about to fail, unless a proper reply comes first.
    is_doomed: bool,
}

#[derive(Default)]
pub(super) struct Inbox {
    last_id: u64,
    waiting: BTreeMap<u64, Waiting>,
    /// Why no reply will come any more.
    ended: Option<Failure>,
    /// Whose calls have lately ended, and who has lately given one up.
    served: RecentPeople,
    gave_up: RecentPeople,
    /// Errors without an ID, and the requests that they may be for.
    strays: Vec<Object>,
    suspects: BTreeSet<u64>,
    /// The last ID before a notification of ours that the server may not have read yet.
    notified_after: Option<u64>,
    /// How many replies have come.
    pub(super) replies: u64,
    /// How many messages of any kind have come.
    pub(super) messages: u64,
}

impl Inbox {
    pub(super) fn add(&mut self, purpose: Purpose) -> (u64, oneshot::Receiver<Outcome>) {
        let (reply, receiver) = oneshot::channel();
        self.last_id += 1;
        if let Some(failure) = &self.ended {
            let _ = reply.send(Err(failure.clone()));
        } else {
            let waiting = Waiting {
                reply,
                purpose,
                is_doomed: false,
            };
            self.waiting.insert(self.last_id, waiting);
        }
        (self.last_id, receiver)
    }

    /// Whether several requests wait for a reply that is due.
    pub(super) fn has_several(&self) -> bool {
        let waiting = self.waiting.values();
        let mut due = waiting.filter(|it| !matches!(it.purpose, Purpose::Listening));
        due.nth(1).is_some()
    }

    pub(super) fn finish(&mut self, id: u64, outcome: Outcome) {
        if self.notified_after.is_some_and(|earlier| earlier < id) {
            self.notified_after = None;
        }
        if let Some(waiting) = self.remove(id) {
            self.replies += 1;
            let _ = waiting.reply.send(outcome);
        }
    }

    /// Says whether the request was still waiting.
    pub(super) fn give_up(&mut self, id: u64) -> bool {
        self.doubt(id);
        self.remove(id).is_some()
    }

    /// Notes that the server may go on with a call that is about to end for us.
    pub(super) fn doubt(&mut self, id: u64) {
        if let Some(call) = self.call(id) {
            self.gave_up.add(&call.person);
        }
    }

    fn remove(&mut self, id: u64) -> Option<Waiting> {
        let waiting = self.waiting.remove(&id)?;
        if let Purpose::Call(call) = &waiting.purpose {
            self.served.add(&call.person);
            call.end();
        }
        Some(waiting)
    }

    pub(super) fn end(&mut self, failure: Failure) {
        let failure = self.ended.get_or_insert(failure).clone();
        while let Some(&id) = self.waiting.keys().next() {
            self.finish(id, Err(failure.clone()));
        }
    }

    /// Says whether the request waits, and was not doomed before.
    pub(super) fn doom(&mut self, id: u64) -> bool {
        let waiting = self.waiting.get_mut(&id);
        waiting.is_some_and(|it| !std::mem::replace(&mut it.is_doomed, true))
    }

    pub(super) fn note_notification(&mut self) {
        self.notified_after = Some(self.last_id);
    }

    /// Takes an error that has no ID. Some servers answer our notifications so.
    pub(super) fn add_stray(&mut self, error: Object) {
        let is_about_method = [ErrorCode::MethodNotFound, ErrorCode::InvalidRequest]
            .iter()
            .any(|code| code.is_that_of(&error));
        let may_be_for_notification = self.notified_after.is_some();
        let mut suspects = BTreeSet::new();
        for (id, waiting) in &self.waiting {
            let is_suspect = match &waiting.purpose {
                Purpose::Probe => {
                    suspects = BTreeSet::from([*id]);
                    break;
                }
                Purpose::Listening => false,
                Purpose::Own => !may_be_for_notification,
                // It may as well be for a call that someone else has given up.
                Purpose::Call(call) if self.gave_up.iter().any(|it| *it != call.person) => false,
                Purpose::Call(_) => !(may_be_for_notification && is_about_method),
            };
            if is_suspect && !waiting.is_doomed {
                suspects.insert(*id);
            }
        }
        if !suspects.is_empty() {
            self.strays.push(error);
            self.suspects.append(&mut suspects);
        }
    }

    /// The requests that the stray errors are for, once all other suspects have
    /// their replies. Of several errors, none can be shown, since it may be another's.
    pub(super) fn take_strays(&mut self) -> Vec<(u64, Failure)> {
        if self.strays.is_empty() {
            return Vec::new();
        }
        self.suspects.retain(|id| self.waiting.contains_key(id));
        if self.suspects.len() > self.strays.len() {
            return Vec::new();
        }
        let failure = match <[Object; 1]>::try_from(std::mem::take(&mut self.strays)) {
            Ok([error]) => Failure::Refused(error),
            Err(_) => Failure::Unreadable("it sent errors that name no request".into()),
        };
        let suspects = std::mem::take(&mut self.suspects).into_iter();
        suspects.map(|id| (id, failure.clone())).collect()
    }

    /// Notes a request that is no call, and whose words may yet be private.
    pub(super) fn note_request_of(&mut self, person: &Person) {
        self.served.add(person);
    }

    pub(super) fn call(&self, id: u64) -> Option<Arc<ActiveCall>> {
        match &self.waiting.get(&id)?.purpose {
            Purpose::Call(call) => Some(call.clone()),
            _ => None,
        }
    }

    /// The calls that a question may be for, if they are all one person's. That
    /// includes calls that were given up, since the server may not have.
    pub(super) fn calls_for_question(&self, tie: Option<u64>) -> Option<Vec<Arc<ActiveCall>>> {
        self.calls_of_one_person(tie, &self.gave_up)
    }

    /// The call that a log line is for. A server also logs after it has answered.
    pub(super) fn call_for_log(&self, tie: Option<u64>) -> Option<Arc<ActiveCall>> {
        self.calls_of_one_person(tie, &self.served)?.pop()
    }

    fn calls_of_one_person(
        &self,
        tie: Option<u64>,
        others: &RecentPeople,
    ) -> Option<Vec<Arc<ActiveCall>>> {
        if let Some(id) = tie {
            return Some(Vec::from_iter(self.call(id)));
        }
        let calls: Vec<_> = self
            .waiting
            .keys()
            .filter_map(|id| self.call(*id))
            .collect();
        let people = calls.iter().map(|call| &call.person).chain(others.iter());
        let people = Vec::from_iter(people);
        let is_one_person = people.windows(2).all(|pair| pair[0] == pair[1]);
        is_one_person.then_some(calls)
    }
}

/// The last two people, each with a time. Whoever calls is unlike one of them,
/// so more would add nothing.
#[derive(Default)]
struct RecentPeople([Option<(Person, Instant)>; 2]);

impl RecentPeople {
    fn add(&mut self, person: &Person) {
        if self.0[0]
            .as_ref()
            .is_none_or(|(latest, _)| latest != person)
        {
            self.0.swap(0, 1);
        }
        self.0[0] = Some((person.clone(), Instant::now()));
    }

    fn iter(&self) -> impl Iterator<Item = &Person> {
        let recent = self.0.iter().flatten();
        recent.filter_map(|(person, at)| (at.elapsed() < DOUBT_TIME).then_some(person))
    }
}
