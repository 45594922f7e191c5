//! The plugin's end: the endpoint that the host calls, and the registration.

mod endpoint;
mod link;
mod registration;

pub use endpoint::Trust;
pub use link::{HostLink, HttpHost};
pub use registration::{Registration, RegistrationError, RegistrationErrorKind};
