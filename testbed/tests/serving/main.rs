//! The MCP server as a real process, on both transports and in both generations.
#![cfg(unix)]

mod asking;
mod clients;
mod conformance;
mod faults;
mod http;
mod offers;
mod peer;
mod pressure;
mod process;
mod protocol;
mod schemas;
mod stopping;
