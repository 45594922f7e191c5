//! Outside servers, through the real `toolbind` binary and through the library.
#![cfg(unix)]

mod configs;
mod connections;
mod edits;
mod gateway;
mod locks;
mod passthrough;
mod processes;
mod questions;
mod real_servers;
mod secrets;
mod trust;

toolbind_testbed::scripted_server!();
