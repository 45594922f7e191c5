//! Large replies that their clients have yet to read.
//!
//! A reply cannot be refused, since its call has run. So when unread replies
//! take too much memory, those of the slowest readers are dropped.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::body::Bytes;
use futures_util::{Stream, stream};
use tokio::time::Instant;
use toolbind_registry::lock;

use super::refusal::Refusal;
use super::room::{Slot, no_room};

/// Above this, slow readers lose their replies.
const COMFORTABLE_BYTES: usize = 256 << 20;
/// Above this, new requests are refused until some are read or turn out slow.
const MAX_BYTES: usize = 2 * COMFORTABLE_BYTES;
/// How long a reader has before its speed is judged.
const GRACE: Duration = Duration::from_secs(1);
/// A reader is slow if, at its speed so far, the rest would take longer.
const PATIENCE: Duration = Duration::from_secs(5);
/// Each is a copy, so that the connection does not keep the whole reply alive.
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct UnreadReplies {
    bytes: Arc<AtomicUsize>,
    replies: Mutex<Vec<Weak<Held>>>,
}

/// `None` once the reply is dropped.
type Held = Mutex<Option<Unread>>;

struct Unread {
    reply: Vec<u8>,
    sent: usize,
    since: Instant,
    all_bytes: Arc<AtomicUsize>,
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.all_bytes.fetch_sub(self.reply.len(), Relaxed);
    }
}

impl Unread {
    /// The seconds that the rest will take, if that makes the reader slow.
    fn delay(&self) -> Option<f64> {
        let age = self.since.elapsed();
        let left = (self.reply.len() - self.sent) as f64;
        let seconds = age.as_secs_f64() * left / self.sent.max(1) as f64;
        (age > GRACE && seconds > PATIENCE.as_secs_f64()).then_some(seconds)
    }

    fn next_chunk(&mut self) -> Bytes {
        let start = self.sent;
        self.sent = self.reply.len().min(start + CHUNK_BYTES);
        Bytes::copy_from_slice(&self.reply[start..self.sent])
    }
}

impl UnreadReplies {
    /// Fails if there is no room for the reply to one more request.
    pub(super) fn make_room(&self) -> Result<(), Refusal> {
        self.drop_slowest();
        if self.bytes.load(Relaxed) > MAX_BYTES {
            return Err(no_room("too many large replies are being read"));
        }
        Ok(())
    }

    /// The reply, as a body that ends in an error if it is dropped.
    pub(super) fn keep(
        &self,
        reply: Vec<u8>,
        slot: Slot,
    ) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        self.bytes.fetch_add(reply.len(), Relaxed);
        let held = Arc::new(Mutex::new(Some(Unread {
            reply,
            sent: 0,
            since: Instant::now(),
            all_bytes: self.bytes.clone(),
        })));
        let mut replies = lock(&self.replies);
        replies.retain(|reply| reply.strong_count() > 0);
        replies.push(Arc::downgrade(&held));
        drop(replies);
        self.drop_slowest();

        stream::iter(std::iter::from_fn(move || {
            let _until_read = &slot;
            match lock(&held).as_mut().map(Unread::next_chunk) {
                Some(chunk) if chunk.is_empty() => None,
                Some(chunk) => Some(Ok(chunk)),
                None => Some(Err(io::Error::other("the client read too slowly"))),
            }
        }))
    }

    fn drop_slowest(&self) {
        let is_crowded = || self.bytes.load(Relaxed) > COMFORTABLE_BYTES;
        if !is_crowded() {
            return;
        }
        let mut slow = Vec::new();
        for held in lock(&self.replies).iter().filter_map(Weak::upgrade) {
            let delay = lock(&held).as_ref().and_then(Unread::delay);
            slow.extend(delay.map(|delay| (delay, held)));
        }
        slow.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        while is_crowded()
            && let Some((_, slowest)) = slow.pop()
        {
            *lock(&slowest) = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::StreamExt;

    use super::super::room::Room;
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_slow_readers_are_dropped_and_only_as_many_as_need_be() {
        let room = Room::new(8);
        let unread = UnreadReplies::default();
        // Zeroed pages take no memory until they are read.
        let keep = || Box::pin(unread.keep(vec![0; 120 << 20], room.take_slot().unwrap()));
        let mut readers = [keep(), keep(), keep(), keep(), keep()];
        for (reader, chunks) in readers.iter_mut().zip([1, 2, 3, 4, 1000]) {
            assert_eq!(reader.take(chunks).count().await, chunks);
        }
        assert!(unread.make_room().is_err());

        tokio::time::advance(2 * GRACE).await;
        assert!(unread.make_room().is_ok());
        let mut goes_on = Vec::new();
        for reader in &mut readers {
            goes_on.push(reader.next().await.unwrap().is_ok());
        }
        assert_eq!(goes_on, [false, false, false, true, true]);
        drop(readers);
        assert_eq!(unread.bytes.load(Relaxed), 0);
    }
}
