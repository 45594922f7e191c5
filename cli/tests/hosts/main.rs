//! toolbind in an agent host: setting it up, and what the host's model then sees.
#![cfg(unix)]

mod approval;
mod client;
mod entries;
mod export;
mod import;
mod install;
mod log;
mod names;
mod outages;
#[cfg(target_os = "linux")]
mod real;
mod restrictions;
mod secrets;

toolbind_testbed::scripted_server!();
