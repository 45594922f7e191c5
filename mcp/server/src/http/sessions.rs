//! Sessions of the handshake generation. The ID carries the terms, signed, so any replica can take one up.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use foldhash::HashMap;
use serde_json::{Value, json};
use toolbind_registry::Caller;

use super::Refusal;
use crate::lock;
use crate::seal::{Seal, nonce};
use crate::session::{Session, Terms, capability, revision};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_KEPT: usize = 10_000;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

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
        seal.close(&subject(caller), json!([terms.revision, capabilities, nonce()]), LIFETIME)
    }

    pub(crate) fn find(
        &self,
        seal: &Seal,
        caller: &Caller,
        id: &str,
    ) -> Result<Arc<Session>, Refusal> {
        let take_up = || {
            let state = seal.open(&subject(caller), id)?;
            let mut kept = lock(&self.0);
            if let Some(session) = kept.get(id) {
                return Some(session.clone());
            }
            if kept.len() >= MAX_KEPT {
                kept.retain(|_, session| Arc::strong_count(session) > 1);
            }
            let capabilities = serde_json::value::to_raw_value(&state[1]).ok()?;
            let terms = Terms::handshake(revision(state[0].as_str()?).ok()?, Some(&capabilities));
            let session = Arc::new(Session { terms: Some(terms).into(), ..Session::default() });
            kept.insert(id.into(), session.clone());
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
