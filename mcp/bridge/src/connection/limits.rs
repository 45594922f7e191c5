//! The limit that every transport keeps.

/// The largest message from a server.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
