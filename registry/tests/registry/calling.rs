//! Builds registries and calls into them without an async runtime.

use std::pin::pin;
use std::sync::atomic::AtomicU32;
use std::task::{self, Poll, Waker};

use serde_json::json;
use toolbind::{Builder, Context, Registry, Tool, ToolResult, link};

/// This crate's tools, with the state that they need.
pub(crate) fn demo() -> Builder {
    Registry::builder(link![crate]).state(AtomicU32::new(0))
}

/// A tool that answers with its own `server/tool`.
pub(crate) fn stub(server: &str, name: &str) -> Tool {
    let path = format!("{server}/{name}");
    Tool::from_fn(server, name, json!({}), move |_, _| Ok(path.clone()))
}

/// A stub on an outside server, so it asks by default.
pub(crate) fn outside_stub(server: &str, name: &str) -> Tool {
    stub(server, name).outside(Default::default())
}

/// A builder with an outside stub for each server and name.
pub(crate) fn outside(identities: &[(&str, &str)]) -> Builder {
    let tools = identities
        .iter()
        .map(|(server, name)| outside_stub(server, name));
    Builder::default().tools(tools)
}

/// The value of a future that must be ready on its first poll.
pub(crate) fn at_once<T>(future: impl Future<Output = T>) -> T {
    let mut context = task::Context::from_waker(Waker::noop());
    match pin!(future).poll(&mut context) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("the future is not ready"),
    }
}

/// The result's text, after `error: ` if it is one.
pub(crate) fn shown(result: ToolResult) -> String {
    if result.is_error {
        format!("error: {}", result.text())
    } else {
        result.text()
    }
}

pub(crate) fn call(registry: &Registry, reference: &str, arguments: &str) -> String {
    shown(at_once(registry.call(reference, arguments)))
}

pub(crate) fn call_in(context: Context, registry: &Registry, reference: &str) -> String {
    shown(at_once(registry.call_with(reference, "{}", context)))
}
