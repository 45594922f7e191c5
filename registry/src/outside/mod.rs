//! What passes between outside servers and our own clients, beyond tools.
//!
//! The bridge fills these types in, and the server reads them. So neither crate
//! depends on the other, and any `Server` serves all of its registry's servers.

mod audience;
mod backoff;
mod offering;

pub use audience::{Audience, Frontage};
pub use backoff::Backoff;
pub use offering::{
    ClientChange, Freshness, OfferedSkill, Offering, OnUpdate, Relay, ResourceLists, Subscription,
    Wanted,
};
