//! Both ends of a remote plugin, and a client for them.

pub mod client;
pub mod gateway;
pub mod service;
