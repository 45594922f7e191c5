//! The registry, the macros and policy, as a program uses them.
//!
//! This crate is itself the plugin `demo`; each module declares the tools that it tests.

mod arguments;
mod calling;
mod failures;
mod hooks;
mod names;
mod plugins;
mod references;
mod restrictions;
mod results;
mod rules;
mod running;
mod runtime_tools;
mod schema_suite;
mod schemas;
mod written_json;

toolbind::plugin!(server = "demo", package = "kit");

/// It is behind a `cfg` that is never on.
#[cfg(any())]
#[toolbind::tool]
fn gated() {}
