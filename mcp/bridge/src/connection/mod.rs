//! One live connection to a server, through rmcp.
//!
//! It is given a spec, and a callback for the server's lists of tools. It knows
//! nothing of the registry or of locks.

mod abandoned;
mod call;
mod failures;
mod group;
mod handler;
mod handshake;
mod http;
mod limits;
mod listing;
mod live;
mod log;
mod pipes;
mod probe;
mod process;
mod progress;

pub(crate) use listing::ToolList;
pub(crate) use live::{Connection, Sharing};
