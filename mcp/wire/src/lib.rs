//! MCP as bytes, for toolbind's server and for its bridge.
//!
//! Both read a message's envelope once, and leave the rest as text. A client's
//! [`Message`] is read strictly, since it can be told what is wrong. What a
//! server sends is read as generously as the official clients read it, with
//! [`FromServer`]. This is not a stable interface: depend on `toolbind`.
#![expect(missing_docs, reason = "the names are the protocol's")]

mod error;
mod frames;
mod from_client;
mod from_server;
pub mod headers;
mod mend;
pub mod meta;
mod revision;
pub mod write;

pub use error::{ErrorCode, Reply, RpcError};
pub use frames::{Frame, Frames};
pub use from_client::{Message, Params, Unreadable, is_id, to_value};
pub use from_server::{FromServer, NOT_OUR_ID, read_id};
pub use revision::{LAST_HANDSHAKE, REVISIONS, Revision, STATELESS, parse_revision};
