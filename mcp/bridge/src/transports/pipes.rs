//! A child's stdin and stdout, with a message on each line.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Notify;
use tokio::task::{coop, yield_now};
use toolbind_registry::{Signal, lock};
use toolbind_wire::FromServer;

use super::failure::{Failure, MAX_MESSAGE_BYTES};

/// What may wait for a server to read it, even after its call has ended.
const MAX_UNREAD_BYTES: usize = 256 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// A buffer that has grown beyond this is not kept for the next message.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// The child's stdin. Messages gather here, and go out together.
#[derive(Default)]
pub(crate) struct Input {
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    /// The size of what is being written.
    taken_bytes: usize,
    /// Whether more messages are likely to come at once.
    is_busy: bool,
}

impl Input {
    /// While `is_busy`, the tasks that are ready run before the write. That
    /// saves the server a wake-up for each, and costs a lone call nothing.
    pub(crate) fn send(&self, message: Vec<u8>, is_busy: bool) -> Result<(), Failure> {
        let mut queue = lock(&self.queue);
        if queue.lines.len() + queue.taken_bytes + message.len() > MAX_UNREAD_BYTES {
            let cause = "it has left 256 MiB of its input unread";
            return Err(Failure::Broken(cause.into()));
        }
        let is_first = queue.lines.is_empty();
        if is_first && message.len() > queue.lines.capacity() {
            queue.lines = message;
        } else {
            queue.lines.extend_from_slice(&message);
        }
        queue.lines.push(b'\n');
        queue.is_busy = is_busy;
        drop(queue);
        if is_first {
            self.filled.notify_one();
        }
        Ok(())
    }

    pub(crate) fn unread_bytes(&self) -> usize {
        let queue = lock(&self.queue);
        queue.lines.len() + queue.taken_bytes
    }

    /// Writes for as long as the child reads.
    pub(super) async fn write_to(self: Arc<Self>, mut stdin: ChildStdin) {
        let mut lines = Vec::new();
        loop {
            self.filled.notified().await;
            if lock(&self.queue).is_busy {
                yield_now().await;
            }
            {
                let mut queue = lock(&self.queue);
                std::mem::swap(&mut queue.lines, &mut lines);
                queue.taken_bytes = lines.len();
            }
            if stdin.write_all(&lines).await.is_err() {
                return;
            }
            lock(&self.queue).taken_bytes = 0;
            empty(&mut lines);
        }
    }
}

/// The child's stdout.
pub(crate) struct Output {
    stdout: BufReader<ChildStdout>,
    /// A grandchild can hold the pipe open after the server has gone.
    gone: Signal,
}

impl Output {
    pub(super) fn new(stdout: ChildStdout, gone: Signal) -> Self {
        let stdout = BufReader::with_capacity(BUFFER_BYTES, stdout);
        Self { stdout, gone }
    }

    /// Delivers each message, and then says why there are no more.
    pub(crate) async fn read(mut self, deliver: impl Fn(FromServer)) -> Failure {
        let gone = self.gone.clone();
        tokio::select! {
            biased;
            end = self.read_lines(deliver) => end,
            () = gone.raised() => Failure::Ended,
        }
    }

    async fn read_lines(&mut self, deliver: impl Fn(FromServer)) -> Failure {
        let mut line = Vec::new();
        loop {
            let mut limited = (&mut self.stdout).take(MAX_MESSAGE_BYTES as u64 + 1);
            match limited.read_until(b'\n', &mut line).await {
                Ok(0) | Err(_) => return Failure::Ended,
                Ok(length) if length > MAX_MESSAGE_BYTES => return Failure::TooLarge,
                Ok(_) => {}
            }
            let messages = FromServer::read(&line);
            empty(&mut line);
            for message in messages {
                deliver(message);
            }
            // A flood must leave the other servers their turn.
            coop::consume_budget().await;
        }
    }
}

fn empty(buffer: &mut Vec<u8>) {
    buffer.clear();
    if buffer.capacity() > MAX_KEPT_BYTES {
        *buffer = Vec::new();
    }
}
