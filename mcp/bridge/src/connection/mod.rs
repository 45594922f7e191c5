//! One live connection to a server.
//!
//! A `Link` sends requests over a transport and matches their replies. `opening`
//! makes one, and `handshake` finds the server's generation. The `Connection` on
//! top makes calls, and hands the server's lists to a callback. It knows nothing
//! of the registry's catalog, or of lock files.

mod active_call;
mod call;
mod capabilities;
mod explainer;
mod following;
mod handshake;
mod inbox;
mod incoming;
mod link;
mod listing;
mod live;
mod opening;
mod outcome;
mod pages;
mod questions;
mod skills;
mod subscriptions;
mod url_questions;
mod watchdog;

pub(crate) use call::CallError;
pub(crate) use link::Surroundings;
pub(crate) use listing::Listed;
pub(crate) use live::{Connection, Sharing};
