//! Outside servers, through the real `toolbind` binary.
#![cfg(unix)]

mod callers;
mod configs;
mod edits;
mod following;
mod gateway;
mod locks;
mod passthrough;
mod plugin_servers;
mod processes;
mod projects;
mod real_servers;
mod secrets;
mod trust;

toolbind_testbed::scripted_server!();
