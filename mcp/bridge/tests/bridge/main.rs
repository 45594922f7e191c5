//! Outside servers, through the library. The servers are scripted, and run as real processes.
#![cfg(unix)]

mod connections;
mod entries;
mod locks;
mod passthrough;
mod processes;
mod questions;
mod restarts;
mod shutdown;

toolbind_testbed::scripted_server!();
