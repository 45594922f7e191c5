//! Runs the program's own code for a request, and carries its questions to the user.
//!
//! After a handshake, a question is a request to the client, and the call
//! simply waits. A stateless client takes no requests. There the call
//! *pauses*: it replies `input_required` with a signed state, and the client
//! calls again with the answers. Each such request is a *round* of the call.
//!
//! A paused call is kept, so that it goes on where it stopped. Its state also
//! holds every answer so far, so that another replica can run it again from
//! the start.

mod calls;
mod client;
mod paused;
mod requests;
mod round;
mod sole_client;
mod spent;
mod state;

pub(crate) use calls::Calls;
pub(crate) use client::Surroundings;
pub(crate) use requests::wants_log;
pub(crate) use sole_client::SoleClient;
pub(crate) use state::Subject;
