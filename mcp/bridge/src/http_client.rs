//! The HTTP client for outside servers.

use reqwest::Url;
use reqwest::redirect::{Attempt, Policy};
use toolbind_registry::text::is_loopback;

const MAX_REDIRECTS: usize = 5;

/// An HTTP client with TLS set up. It follows no redirect, which would carry
/// secret headers elsewhere.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    builder().redirect(Policy::none()).build()
}

/// The client of one connection. It keeps the cookies by which a balancer finds the session.
pub(crate) fn client_for_server(url: &Url) -> reqwest::Result<reqwest::Client> {
    let mut builder = builder()
        .cookie_store(true)
        .redirect(Policy::custom(within_origin));
    // A proxy would read the token of a server on this machine.
    if url.host_str().is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    // It never leaves its origin, so it works on a machine that has no certificates.
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

/// The other redirects would turn a POST into a GET.
fn within_origin(attempt: Attempt) -> reqwest::redirect::Action {
    let earlier = attempt.previous();
    let is_near = earlier
        .iter()
        .all(|url| url.origin() == attempt.url().origin());
    if is_near && matches!(attempt.status().as_u16(), 307 | 308) && earlier.len() <= MAX_REDIRECTS {
        return attempt.follow();
    }
    attempt.stop()
}

fn builder() -> reqwest::ClientBuilder {
    install_tls();
    reqwest::Client::builder().user_agent(concat!("toolbind/", env!("CARGO_PKG_VERSION")))
}

/// ring builds in a fraction of the time. A program that wants post-quantum
/// TLS installs its own provider first, and then this changes nothing.
pub(crate) fn install_tls() {
    #[allow(deprecated, reason = "see above")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Whether that client could be sent to this URL.
pub fn is_http_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
