//! The MCP server as a real process, on both transports and in both generations of the protocol:
//! the one that starts with a handshake, and the stateless one.
#![cfg(unix)]

// The fixtures.
mod gate;
mod isolated;
mod peer;
mod process;
mod raw_http;

// The tests.
mod asking;
mod clients;
mod conformance;
mod faults;
mod http;
mod pressure;
mod protocol;
mod resources;
mod schemas;
mod stopping;
