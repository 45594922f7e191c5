//! Sessions of the handshake generation. The ID carries the terms, signed, so any replica can take one up.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use foldhash::HashMap;
use serde_json::{Value, json};
use toolbind_registry::Caller;

use super::Refusal;
use crate::lock;
use crate::seal::{Seal, nonce};
use crate::session::{Session, Terms, capability, revision};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long a signature that was checked goes unchecked.
const RECHECK: Duration = Duration::from_secs(60);
const MAX_KEPT: usize = 10_000;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Kept>>);

struct Kept {
    session: Arc<Session>,
    user: Option<Arc<str>>,
    checked: Instant,
}

fn subject(caller: &Caller) -> Value {
    json!(["session", caller.user.as_deref()])
}

impl Sessions {
    pub(crate) fn mint(seal: &Seal, caller: &Caller, terms: &Terms) -> String {
        let methods = ["elicitation/create", "sampling/createMessage", "roots/list"].into_iter();
        let capabilities: serde_json::Map<_, _> = methods
            .filter(|it| terms.supports(it))
            .map(|it| (capability(it).into(), json!({})))
            .collect();
        seal.close(
            &subject(caller),
            json!([terms.revision, capabilities, nonce()]),
            LIFETIME,
        )
    }

    pub(crate) fn find(
        &self,
        seal: &Seal,
        caller: &Caller,
        id: &str,
    ) -> Result<Arc<Session>, Refusal> {
        let take_up = || {
            let is_vouched = |it: &&Kept| it.user == caller.user && it.checked.elapsed() < RECHECK;
            if let Some(known) = lock(&self.0).get(id).filter(is_vouched) {
                return Some(known.session.clone());
            }
            let (state, checked) = (seal.open(&subject(caller), id)?, Instant::now());
            let mut kept = lock(&self.0);
            if let Some(known) = kept.get_mut(id) {
                known.checked = checked;
                return Some(known.session.clone());
            }
            if kept.len() >= MAX_KEPT {
                kept.retain(|_, it| Arc::strong_count(&it.session) > 1);
            }
            let capabilities = serde_json::value::to_raw_value(&state[1]).ok()?;
            let terms = Terms::handshake(revision(state[0].as_str()?).ok()?, Some(&capabilities));
            let session = Arc::new(Session {
                terms: Some(terms).into(),
                ..Session::default()
            });
            kept.insert(
                id.into(),
                Kept {
                    session: session.clone(),
                    user: caller.user.clone(),
                    checked,
                },
            );
            Some(session)
        };
        let session = take_up().filter(|session| !session.ended.is_cancelled());
        session.ok_or_else(|| {
            Refusal::new(
                StatusCode::NOT_FOUND,
                "the session is unknown or has ended; initialize again",
            )
        })
    }
}
