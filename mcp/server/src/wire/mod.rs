//! JSON-RPC as bytes.

mod error;
mod message;

pub(crate) use error::{ErrorCode, Reply, RpcError};
pub(crate) use message::{Message, Meta, Params, Unreadable, is_id, notification, to_value};
