//! What users stored with release 0.1.0 opens with nothing lost.
//!
//! The `toolbind` of commit `cd328a8` wrote the lock, approval, token and registration files in
//! `stored`, for the configs and the skill beside them. They are never written again. `PROJECT`
//! stands for the project's folder, and `ORIGIN` for the address of the authorization server.
#![cfg(unix)]

mod approvals;
mod locks;
mod project;
mod registrations;
mod tokens;

toolbind_testbed::scripted_server!();
