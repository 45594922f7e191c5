//! What a client and an outside server see of each other, through the real `toolbind` binary.
#![cfg(unix)]

mod apart;
mod callers;
mod furnished;
mod generations;
mod http_servers;
mod library;
mod limits;
mod locks;
#[cfg(target_os = "linux")]
mod memory;
mod odd_servers;
mod questions;
mod recovery;
mod skills;
mod time_limits;
mod unchanged;
mod whole_server;

toolbind_testbed::puppet_process!();
