//! Both ends of a remote plugin, through the library. `toolbind-cli` tests the binary as a host.
#![cfg(unix)]

mod agent;
mod endpoint;
mod retries;
