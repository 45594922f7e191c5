//! The files in `tokens`.

use std::time::SystemTime;

use serde_json::{Value, json};
use toolbind_testbed::oauth_provider::Provider;
use toolbind_testbed::sandbox::Sandbox;

use crate::project::{DATA, run, sha256, stored};

/// A user who got the provider's first pair of tokens this many seconds ago.
fn signed_in(provider: &Provider, seconds_ago: u64) -> Sandbox {
    provider.change(|state| state.issued = 1);
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"docs": {"url": provider.url}}));
    let origin = provider.url.trim_end_matches("/mcp");
    let text = stored("token.json").replace("ORIGIN", origin);
    let mut file: Value = text.parse().unwrap();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    file["credentials"]["token_received_at"] = (now - seconds_ago).into();
    let path = format!("{DATA}/tokens/{}.json", sha256(&provider.url));
    sandbox.write(&path, file);
    sandbox
}

#[test]
fn a_fresh_token_is_sent_as_it_is() {
    let provider = Provider::start();
    let sandbox = signed_in(&provider, 0);
    assert_eq!(run(&sandbox, "tool call docs/hello").ok(), "hello\n");
    assert_eq!(provider.issued(), 1);
}

#[test]
fn an_expired_token_is_refreshed_once_and_needs_no_login() {
    let provider = Provider::start();
    let sandbox = signed_in(&provider, 100_000);
    for _ in 0..2 {
        assert_eq!(run(&sandbox, "tool call docs/hello").ok(), "hello\n");
    }
    assert_eq!(provider.issued(), 2);
}
