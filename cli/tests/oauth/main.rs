//! `plugin login` against a mock, and the client against the official conformance suite.
#![cfg(unix)]

mod conformance;
mod login;
