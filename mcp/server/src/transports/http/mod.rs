//! The Streamable HTTP transport, as a tower service and as a whole server.

mod bodies;
mod endpoint;
mod events;
mod guard;
mod headers;
mod listener;
mod refusal;
mod responses;
mod room;
mod service;
mod sessions;
mod sync_queue;
mod unread;

pub use guard::has_bearer;
pub use refusal::Refusal;
pub use service::{Http, HttpService};
