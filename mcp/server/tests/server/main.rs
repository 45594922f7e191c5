//! A `Server` inside the test's own process. `testbed` runs one as a real process.

mod client;
mod naming;
mod own_offers;
mod resources;
