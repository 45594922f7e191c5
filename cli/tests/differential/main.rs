//! The official servers behind the gateway, compared with the same servers reached directly.
#![cfg(unix)]

mod client;
mod comparison;
mod http;
mod mutations;
mod programs;
mod roots;
mod scripts;
mod stdio;
