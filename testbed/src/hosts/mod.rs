//! Runs real agent hosts against a scripted model.
//!
//! Only a real host can show what a model is told about a server, and which name it must call. An
//! [`Agent`] is one such host, set up in a sandbox. A script plays the model: it is shown each
//! [`Turn`], and answers with a [`Step`].
//!
//! ```no_run
//! use serde_json::json;
//! use toolbind_testbed::hosts::{Agent, AgentHost, Scope, Step};
//! use toolbind_testbed::sandbox::Sandbox;
//!
//! let sandbox = Sandbox::new();
//! let agent = Agent::set_up(AgentHost::Claude, &sandbox);
//! agent.add_server(Scope::User, "time", &["mcp-server-time"]);
//! agent.approve("time");
//! let run = agent.run(|turn| match turn.index {
//!     0 => Step::call("mcp__time__get_current_time", json!({"timezone": "UTC"})),
//!     _ => Step::Finish,
//! });
//! assert!(run.results()[0].contains("day_of_week"));
//! ```
//!
//! Each start of a host has a network of its own with only loopback, and inherits no variable. The
//! hosts are the x86-64 ones that `.ci/install` installs.

mod agent;
mod dialects;
mod endpoint;
mod host;
mod model;
mod namespace;
mod script;
mod servers;
mod settings;
mod setup;

pub use agent::Agent;
pub use host::{AgentHost, Scope};
pub use script::{Run, Step, Turn};
