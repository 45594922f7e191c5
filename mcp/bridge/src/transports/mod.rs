//! The ways in which bytes travel to a server and back: a child's pipes,
//! Streamable HTTP, and the older HTTP+SSE. None of them knows of calls.

mod events;
mod failure;
mod group;
mod headers_helper;
mod http;
mod log;
mod pipes;
mod process;
mod sse;
mod streamable;

pub(crate) use failure::{Failure, MAX_MESSAGE_BYTES};
pub(crate) use headers_helper::add_helpers_headers;
pub(crate) use http::Http;
pub(crate) use log::Log;
pub(crate) use pipes::Input;
pub(crate) use process::Process;
pub(crate) use sse::Sse;
pub(crate) use streamable::Streamable;
