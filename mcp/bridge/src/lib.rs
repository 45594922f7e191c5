//! Takes third-party MCP servers into a registry: their tools as ordinary tools,
//! and all else that they offer.
//!
//! A [`Bridge`] takes a [`ServerSpec`] for each server, and knows nothing of
//! config files. It keeps an `Upstream` for each, which opens a `Connection` over
//! one of the `transports` when the server is first needed. rmcp signs in; none of
//! its types shows here. Depend on `toolbind` with the feature `bridge`, and use its `Host`.

mod beyond_tools;
mod bridge;
mod connection;
mod error;
mod follow;
mod http_client;
mod launch_secrets;
mod lock;
mod oauth;
mod prepared;
mod relock;
mod secret_names;
mod secrets;
mod spec;
mod transports;
mod upstream;

pub use beyond_tools::OutsideServer;
pub use bridge::{Bridge, ServerReport};
pub use error::{BridgeError, LoginError, ServerError, ServerFailure};
pub use follow::{Follower, follow};
pub use http_client::{http_client, is_http_url};
pub use prepared::PreparedServer;
pub use relock::{LockMode, LockScope};
pub use secret_names::{looks_secret, secret_variables};
pub use secrets::Secrets;
pub use spec::{
    Adapter, Endpoint, Generation, Launch, Launcher, LockSpec, OAuthSettings, Offer, Program,
    ServerSpec, Settings, Target,
};
pub use upstream::Status;
