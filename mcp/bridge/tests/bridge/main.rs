//! Outside servers, through the library. The servers are scripted, and run as real processes.
#![cfg(unix)]

mod shutdown;

toolbind_testbed::scripted_server!();
