//! What a server is told that its client can do. It is told only what can be answered.

use std::sync::LazyLock;

use serde_json::json;
use toolbind_registry::json::Object;
use toolbind_registry::outside::Audience;
use toolbind_registry::{Context, Question};
use toolbind_wire::{STATELESS, meta};

const TASKS: &str = "io.modelcontextprotocol/tasks";

pub(super) const CLIENT_INFO: &str = concat!(
    r#"{"name":"toolbind","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}"#
);

fn of_needs(supports: impl Fn(&str) -> bool) -> Object {
    Object::parse(&Question::capabilities(supports).to_string()).unwrap_or_default()
}

/// What a program is taken to have, and so what a lock records.
pub(super) fn usual() -> Object {
    of_needs(|need| need == Question::ELICITATION)
}

pub(super) fn everything() -> Object {
    of_needs(|_| true)
}

/// Those of a handshake, and of our own stateless requests.
pub(super) fn of_audience(audience: &Audience) -> Object {
    match audience {
        Audience::Program => usual(),
        // A server that they share must not work in the folders of one of them.
        Audience::Many => of_needs(|need| need != Question::ROOTS),
        Audience::One(client) => {
            let mut capabilities = that_we_relay(&client.capabilities().unwrap_or_default());
            if capabilities.get("roots").is_some() {
                capabilities.set("roots", json!({"listChanged": true}));
            }
            capabilities
        }
    }
}

/// Those of one stateless call.
pub(super) fn of_caller(context: &Context, audience: impl FnOnce() -> Audience) -> Object {
    let Some(declared) = context.client().and_then(|client| client.capabilities()) else {
        return Object::default();
    };
    let mut capabilities = that_we_relay(&declared);
    if capabilities.get("roots").is_some() && matches!(audience(), Audience::Many) {
        capabilities.remove("roots");
    }
    capabilities
}

fn that_we_relay(declared: &str) -> Object {
    let mut capabilities = Object::parse(declared).unwrap_or_default();
    capabilities.retain(|name| matches!(name, "elicitation" | "sampling" | "roots" | "extensions"));
    let mut extensions = capabilities.object("extensions");
    if extensions.remove(TASKS) {
        capabilities.set("extensions", extensions);
    }
    capabilities
}

/// Adds what every stateless request has in its `_meta`.
pub(super) fn add_stateless_meta(fields: &mut Object, capabilities: &Object) {
    static VERSION: LazyLock<String> = LazyLock::new(|| format!("\"{STATELESS}\""));
    fields.set_json(meta::VERSION, &VERSION);
    fields.set_json(meta::CLIENT_INFO, CLIENT_INFO);
    fields.set_object(meta::CAPABILITIES, capabilities);
}
