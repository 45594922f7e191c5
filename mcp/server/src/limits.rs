//! The limits that both transports keep.

use std::time::Duration;

/// The largest message, as a line or as an HTTP body.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// How many calls may be in flight, each counted by its [`weight`].
pub(crate) const MAX_IN_FLIGHT: u32 = 1024;

/// How long calls in flight may take to finish after SIGTERM.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(30);

/// A call counts once, and once more for each 256 KiB of its message.
pub(crate) fn weight(message_bytes: usize) -> u32 {
    1 + (message_bytes.min(MAX_MESSAGE_BYTES) / (256 << 10)) as u32
}
