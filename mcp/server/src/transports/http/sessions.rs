//! The sessions of clients that began with a handshake.
//!
//! A session's ID holds the client's profile, signed, so any replica can take
//! the session up.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use foldhash::HashMap;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolbind_registry::{Caller, Question, lock};
use toolbind_wire::parse_revision;

use super::refusal::Refusal;
use crate::profile::ClientProfile;
use crate::session::{Peer, Session};
use crate::signer::{Signer, random_id};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long an ID is taken on trust after its signature was checked.
const RECHECK_TIME: Duration = Duration::from_secs(60);
const MAX_KEPT: usize = 10_000;

/// The sessions that this replica has seen, by ID.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, Kept>>);

struct Kept {
    session: Arc<Session>,
    user: Option<Arc<str>>,
    checked_at: Instant,
}

fn subject(caller: &Caller) -> Value {
    json!(["session", caller.user.as_deref()])
}

/// The ID for a peer whose handshake has succeeded.
pub(super) fn new_session_id(signer: &Signer, peer: &Peer) -> Option<String> {
    let profile = lock(&peer.session.profile).clone()?;
    // The ID travels in a header, so it keeps only the capabilities that we use.
    let capabilities = Question::capabilities(|need| profile.supports(need));
    let state = json!([
        profile.revision,
        capabilities,
        random_id(),
        profile.name.as_deref()
    ]);
    Some(signer.sign(&subject(&peer.caller), &state, LIFETIME))
}

impl Sessions {
    pub(super) fn find(
        &self,
        signer: &Signer,
        caller: &Caller,
        id: &str,
    ) -> Result<Arc<Session>, Refusal> {
        match self
            .recently_checked(caller, id)
            .or_else(|| self.check(signer, caller, id))
        {
            Some(session) if !session.ended.is_raised() => Ok(session),
            _ => Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "the session is unknown or has ended; initialize again",
            )),
        }
    }

    fn recently_checked(&self, caller: &Caller, id: &str) -> Option<Arc<Session>> {
        let sessions = lock(&self.0);
        let kept = sessions.get(id)?;
        let is_trusted = kept.user == caller.user && kept.checked_at.elapsed() < RECHECK_TIME;
        is_trusted.then(|| kept.session.clone())
    }

    /// Checks the ID's signature, and takes the session up if it is new here.
    fn check(&self, signer: &Signer, caller: &Caller, id: &str) -> Option<Arc<Session>> {
        let state = signer.verify(&subject(caller), id)?;
        let mut sessions = lock(&self.0);
        if let Some(kept) = sessions.get_mut(id) {
            kept.checked_at = Instant::now();
            return Some(kept.session.clone());
        }
        if sessions.len() >= MAX_KEPT {
            // One with no request in flight can be made again from its ID.
            sessions.retain(|_, kept| Arc::strong_count(&kept.session) > 1);
        }
        let revision = parse_revision(state[0].as_str()?).ok()?;
        let capabilities = to_raw_value(&state[1]).ok()?;
        let session = Arc::new(Session::default());
        let mut profile = ClientProfile::new(revision, Some(&capabilities));
        profile.name = state[3].as_str().map(Into::into);
        *lock(&session.profile) = Some(profile);
        let kept = Kept {
            session: session.clone(),
            user: caller.user.clone(),
            checked_at: Instant::now(),
        };
        sessions.insert(id.into(), kept);
        Some(session)
    }
}
