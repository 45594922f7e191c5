//! Plugins that run as services of their own, and register themselves with a
//! host over HTTP.
//!
//! Both ends follow the wire contract of Mattermost's Agents plugin. Neither
//! was run inside Mattermost, whose plugins must be written in Go. Depend on
//! `toolbind`, with the feature `remote-plugin` for the plugin's end (`joining`)
//! or `remote` for the host's end (`hosting`) as well.
#![cfg(any(feature = "plugin", feature = "host"))]

mod config;
mod contract;
mod error;
#[cfg(feature = "host")]
mod hosting;
#[cfg(feature = "plugin")]
mod joining;

pub use config::PluginConfig;
pub use error::PluginError;
#[cfg(feature = "host")]
pub use hosting::{AdminConfig, Audience, RemoteEntry, RemoteHost, registrations_file};
#[cfg(feature = "plugin")]
pub use joining::{
    HostLink, HttpHost, Registration, RegistrationError, RegistrationErrorKind, Trust,
};
