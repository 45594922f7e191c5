//! The HTTP client for outside servers.

use toolbind_registry::text::is_loopback;

/// An HTTP client with TLS set up. It follows no redirect, which would carry
/// secret headers elsewhere.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    builder().build()
}

/// A server on this machine is reached directly. A proxy would read its token.
pub(crate) fn http_client_for(url: &str) -> reqwest::Result<reqwest::Client> {
    if reqwest::Url::parse(url).is_ok_and(|url| url.host_str().is_some_and(is_loopback)) {
        return builder().no_proxy().build();
    }
    http_client()
}

fn builder() -> reqwest::ClientBuilder {
    // ring builds in a fraction of the time. A program that wants post-quantum
    // TLS installs its own provider first, and then this changes nothing.
    #[allow(deprecated, reason = "see above")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().redirect(reqwest::redirect::Policy::none())
}

/// Whether that client could be sent to this URL.
pub fn is_http_url(url: &str) -> bool {
    reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
