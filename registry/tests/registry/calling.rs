//! Builds registries and calls into them without an async runtime.

use std::pin::pin;
use std::sync::atomic::AtomicU32;
use std::task::{Poll, Waker};

use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use toolbind::{Builder, Context, Registry, Tool, ToolResult, link};

/// This crate's tools, with the state that they need.
pub fn demo() -> Builder {
    Registry::builder(link![crate]).state(AtomicU32::new(0))
}

/// A tool that answers with its own `server/tool`.
pub fn stub(server: &str, name: &str) -> Tool {
    let path = format!("{server}/{name}");
    Tool::from_fn(server, name, json!({}), move |_, _| Ok(path.clone()))
}

/// Tools of outside servers, which ask by default.
pub fn outside(identities: &[(&str, &str)]) -> Builder {
    let tools = identities
        .iter()
        .map(|(server, name)| stub(server, name).outside(<_>::default()));
    Builder::default().tools(tools)
}

/// The value of a future that must be ready on its first poll.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut std::task::Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("the future is not ready"),
    }
}

/// The result's text, after `error: ` if it is one.
pub fn shown(result: ToolResult) -> String {
    format!(
        "{}{}",
        if result.is_error { "error: " } else { "" },
        result.text()
    )
}

pub fn call(registry: &Registry, reference: &str, arguments: &str) -> String {
    shown(at_once(registry.call(reference, arguments)))
}

pub fn call_in(context: Context, registry: &Registry, reference: &str) -> String {
    shown(at_once(registry.call_with(reference, "{}", context)))
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
