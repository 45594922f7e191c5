//! The names of hosts, as URLs and headers write them.

use std::net::IpAddr;

/// The address, if the host is written as one.
pub fn host_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Whether the host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host_address(host).is_some_and(|it| it.is_loopback())
}
