//! Signs state that passes through the client, so that no server has to keep it.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolbind_registry::text::hex;

#[derive(Default)]
pub(crate) struct Signer {
    /// Unless one was given, a random one is made on first use.
    key: OnceLock<Vec<u8>>,
}

/// The SHA-256 of the bytes, in hex.
pub(crate) fn digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// A name that no one can guess.
pub fn random_id() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64.encode(bytes)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Signer {
    pub(crate) fn with_key(key: &[u8]) -> Self {
        Self {
            key: key.to_vec().into(),
        }
    }

    /// Makes a token that holds `state`. `subject` says whose state it is, and
    /// what for. That is signed too, but is not in the token.
    pub(crate) fn sign(&self, subject: &Value, state: &Value, lifetime: Duration) -> String {
        let expiry = (now() + lifetime).as_secs();
        let payload = BASE64.encode(json!([expiry, state]).to_string());
        let signature = BASE64.encode(self.mac(subject, &payload).finalize().into_bytes());
        format!("{payload}.{signature}")
    }

    /// The state, unless the token was changed, has expired, or is for another subject.
    pub(crate) fn verify(&self, subject: &Value, token: &str) -> Option<Value> {
        let (payload, signature) = token.split_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        self.mac(subject, payload).verify_slice(&signature).ok()?;
        let payload = BASE64.decode(payload).ok()?;
        let (expiry, state): (u64, Value) = serde_json::from_slice(&payload).ok()?;
        (now().as_secs() < expiry).then_some(state)
    }

    fn mac(&self, subject: &Value, payload: &str) -> Hmac<Sha256> {
        let key = self.key.get_or_init(|| random_id().into());
        let mac = Hmac::new_from_slice(key).expect("HMAC takes a key of any length");
        mac.chain_update(subject.to_string()).chain_update(payload)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_holds_only_unchanged_in_time_and_for_its_subject() {
        let signer = Signer::with_key(b"key");
        let subject = json!("ann");
        let token = signer.sign(&subject, &json!(7), Duration::from_secs(60));
        assert_eq!(
            Signer::with_key(b"key").verify(&subject, &token),
            Some(json!(7))
        );
        assert_eq!(signer.verify(&json!("bob"), &token), None);
        assert_eq!(signer.verify(&subject, &format!("A{token}")), None);
        assert_eq!(Signer::default().verify(&subject, &token), None);
        let expired = signer.sign(&subject, &json!(7), Duration::ZERO);
        assert_eq!(signer.verify(&subject, &expired), None);
    }
}
