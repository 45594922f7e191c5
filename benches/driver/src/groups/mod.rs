//! One module for each table.

mod bridge;
mod build;
mod cli;
mod gateway;
mod hosts;
mod http;
mod library;
mod search;
mod skills;
mod stdio;

pub(crate) const ALL: [(&str, fn()); 10] = [
    ("library", library::run),
    ("skills", skills::run),
    ("search", search::run),
    ("stdio", stdio::run),
    ("http", http::run),
    ("bridge", bridge::run),
    ("cli", cli::run),
    ("gateway", gateway::run),
    ("hosts", hosts::run),
    ("build", build::run),
];
