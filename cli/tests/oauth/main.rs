//! `plugin login` against a mock, and the client against the official conformance suite.
#![cfg(unix)]

mod conformance;
#[path = "../remote/example.rs"]
mod example;
mod login;
mod provider;
#[path = "../sandbox/mod.rs"]
mod sandbox;
