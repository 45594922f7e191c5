//! Remote plugins: both ends, on loopback, with the real `toolbind` binary as the host.
#![cfg(unix)]

mod admin;
mod balancer;
mod faults;
mod joining;
mod manual;
mod refusals;
mod whoami;
