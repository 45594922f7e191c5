//! Signs state that passes through the client, so that no server has to keep it.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Default)]
pub(crate) struct Seal(OnceLock<Vec<u8>>);

/// The names of the latest states that were used, so that one approval does not run a call twice.
#[derive(Default)]
pub(crate) struct Spent(Mutex<(HashSet<String>, VecDeque<String>)>);

impl Spent {
    const KEPT: usize = 100_000;

    /// Says whether this is the first use.
    pub(crate) fn spend(&self, name: &str) -> bool {
        let (names, order) = &mut *crate::lock(&self.0);
        if !names.insert(name.into()) {
            return false;
        }
        order.push_back(name.into());
        if order.len() > Self::KEPT
            && let Some(oldest) = order.pop_front()
        {
            names.remove(&oldest);
        }
        true
    }
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub(crate) fn nonce() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64.encode(bytes)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Seal {
    pub(crate) fn with_key(key: &[u8]) -> Self {
        Self(key.to_vec().into())
    }

    /// `subject` says whose state this is and what for. It is signed, but does not travel.
    fn mac(&self, subject: &Value, payload: &str) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(self.0.get_or_init(|| nonce().into()))
            .expect("HMAC takes a key of any length");
        mac.chain_update(subject.to_string()).chain_update(payload)
    }

    pub(crate) fn close(&self, subject: &Value, state: Value, lifetime: Duration) -> String {
        let payload = BASE64.encode(json!([(now() + lifetime).as_secs(), state]).to_string());
        format!(
            "{payload}.{}",
            BASE64.encode(self.mac(subject, &payload).finalize().into_bytes())
        )
    }

    /// The state, unless the token was changed, has expired, or is for another subject.
    pub(crate) fn open(&self, subject: &Value, token: &str) -> Option<Value> {
        let (payload, signature) = token.split_once('.')?;
        self.mac(subject, payload)
            .verify_slice(&BASE64.decode(signature).ok()?)
            .ok()?;
        let mut sealed: Value = serde_json::from_slice(&BASE64.decode(payload).ok()?).ok()?;
        (now().as_secs() < sealed[0].as_u64()?).then(|| sealed[1].take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_opens_only_unchanged_in_time_and_for_its_subject() {
        let (seal, subject, minute) = (
            Seal::with_key(b"key"),
            json!("ann"),
            Duration::from_secs(60),
        );
        let token = seal.close(&subject, json!(7), minute);
        assert_eq!(
            Seal::with_key(b"key").open(&subject, &token),
            Some(json!(7))
        );
        assert_eq!(seal.open(&json!("bob"), &token), None);
        assert_eq!(seal.open(&subject, &format!("A{token}")), None);
        assert_eq!(Seal::default().open(&subject, &token), None);
        assert_eq!(
            seal.open(&subject, &seal.close(&subject, json!(7), Duration::ZERO)),
            None
        );
    }
}
