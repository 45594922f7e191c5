//! The limits that both transports keep.

use std::time::Duration;

/// The largest message, as a line or as an HTTP body.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// How many calls may be in flight.
pub(crate) const MAX_IN_FLIGHT: u32 = 1024;

/// A message up to this size has no [`bulk`].
pub(crate) const SMALL_BYTES: usize = 256 << 10;

/// How much [`bulk`] the messages in flight may have together: 256 MiB.
pub(crate) const MAX_BULK: u32 = 1024;

/// How long calls in flight may take to finish after SIGTERM.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(30);

/// A message's size, in whole [`SMALL_BYTES`].
pub(crate) fn bulk(message_bytes: usize) -> u32 {
    (message_bytes.min(MAX_MESSAGE_BYTES) / SMALL_BYTES) as u32
}
