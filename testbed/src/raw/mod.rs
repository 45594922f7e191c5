//! Both ends of a gateway, with every byte in the test's hands. They share no code with it.
//!
//! A [`Puppet`] is a server that says what the test tells it to, and records what it gets.
//! A [`Gateway`] is the real `toolbind` binary before such servers, and a [`Client`] talks to it.
//!
//! ```no_run
//! use toolbind_testbed::raw::{Client, Puppet, Transport};
//!
//! let puppet = Puppet::new();
//! puppet.answers("tools/call", r#"{"content":[{"type":"text","text":"found"}]}"#);
//! let client = Client::of(puppet.entry(Transport::Stdio));
//! assert_eq!(client.call("s__look_up", r#"{"page":1.0}"#).said(), "found");
//! assert!(puppet.awaits("tools/call").text.contains("1.0"));
//! ```

mod client;
mod gateway;
mod message;
mod puppet;
mod request;
mod transports;
mod waiting;

pub use client::{Client, Way};
pub use gateway::Gateway;
pub use message::Message;
pub use puppet::Puppet;
pub use request::Request;
pub use transports::{Transport, copy_or_check};
pub use waiting::{each_case, soon};
