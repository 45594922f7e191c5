//! Remote plugins: both ends, on loopback, with the real `toolbind` binary as the host.
#![cfg(unix)]

mod admin;
mod balancer;
mod client;
mod endpoint;
mod example;
mod faults;
mod gateway;
mod joining;
mod retries;
#[path = "../sandbox/mod.rs"]
mod sandbox;
mod service;
mod whoami;
