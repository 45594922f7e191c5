//! Outside servers, through the real `toolbind` binary.
#![cfg(unix)]

mod configs;
mod edits;
mod gateway;
mod locks;
mod passthrough;
mod processes;
mod real_servers;
mod secrets;
mod trust;

toolbind_testbed::scripted_server!();
