//! The stdio transport: a message a line. `handover` explains its threads.

mod handover;
mod streams;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use toolbind_registry::{Caller, lock};
use toolbind_wire::{Frame, Frames, RpcError, Unreadable};

use self::handover::{Handover, Role};
use self::streams::{InputStream, OutputStream, take_standard_streams};
use super::runtime::{serving_runtime, termination};
use crate::core::Core;
use crate::job::{Action, Job};
use crate::limits::{DRAIN_TIME, MAX_IN_FLIGHT, MAX_MESSAGE_BYTES, bulk};
use crate::methods;
use crate::server::Server;
use crate::session::{Outlet, Peer};
use crate::warn::warn;

/// How long replies gather into one write. A client can then refill the input
/// before it runs dry.
const GATHER_TIME: Duration = Duration::from_micros(50);
/// Reading the clock for every message would show in the time of a call.
const MESSAGES_PER_CLOCK_READ: u64 = 4;
/// While every slot is taken, nothing is read, not even a cancellation. So the
/// wait for one has an end.
const SLOT_WAIT: Duration = Duration::from_secs(5);
/// Tools run on the reader, so it has the stack of a main thread.
const READER_STACK_BYTES: usize = 8 << 20;

struct StdioServer {
    core: Arc<Core>,
    peer: Peer,
    frames: Mutex<Frames<InputStream>>,
    output: Arc<OutputStream>,
    runtime: Handle,
    handover: Handover,
    /// Room for calls in flight. There is one client, so a large call just takes more of it.
    slots: Arc<Semaphore>,
    /// Whether the last call got no slot. The next one then does not wait for one.
    is_full: AtomicBool,
    /// Whether changes to the catalog are being sent to the client.
    is_announcing: AtomicBool,
    has_lost_reader: AtomicBool,
}

/// A job that has its room among the calls in flight.
struct JobWithSlot {
    job: Job,
    slot: OwnedSemaphorePermit,
}

impl Server {
    /// Serves on stdin and stdout until the input closes or SIGTERM arrives,
    /// and answers every call in flight before it returns. It needs no runtime
    /// from the caller; async tools run on tokio.
    ///
    /// On Unix the process's own stdout then leads to stderr, so a stray
    /// `println!` does no harm.
    pub fn run_stdio(self) -> io::Result<()> {
        let (input, output) = take_standard_streams()?;
        let output = Arc::new(output);
        let runtime = serving_runtime()?;
        let server = Arc::new(StdioServer {
            core: self.into_core(),
            peer: Peer {
                session: Arc::default(),
                outlet: Some(output.clone()),
                caller: Caller::default(),
                is_sole_host: true,
            },
            frames: Mutex::new(Frames::new(input, MAX_MESSAGE_BYTES)),
            output,
            runtime: runtime.handle().clone(),
            handover: Handover::new(),
            slots: Arc::new(Semaphore::new(MAX_IN_FLIGHT as usize)),
            is_full: AtomicBool::new(false),
            is_announcing: AtomicBool::new(false),
            has_lost_reader: AtomicBool::new(false),
        });
        server.watch_for_termination()?;
        server.start_reader()?;
        runtime.spawn(server.clone().end_when_drained());
        let outcome = server.handover.stand_by(|| server.start_reader());
        runtime.shutdown_background();
        if server.has_lost_reader.load(Relaxed) {
            return Err(io::Error::other("the thread that reads the input panicked"));
        }
        outcome
    }
}

impl StdioServer {
    fn start_reader(self: &Arc<Self>) -> io::Result<()> {
        let server = self.clone();
        let reading = move || {
            // With no reader, the client would wait for ever.
            if catch_unwind(AssertUnwindSafe(|| server.read())).is_err() {
                server.has_lost_reader.store(true, Relaxed);
                server.end_session();
            }
        };
        thread::Builder::new()
            .stack_size(READER_STACK_BYTES)
            .spawn(reading)?;
        Ok(())
    }

    /// Reads and runs calls, until the input ends or this thread is displaced.
    fn read(&self) {
        let _runtime = self.runtime.enter();
        self.output.flush();
        let mut last_flush = Instant::now();
        for count in 0_u64.. {
            let mut frames = lock(&self.frames);
            let has_gathered =
                count % MESSAGES_PER_CLOCK_READ == 0 && last_flush.elapsed() > GATHER_TIME;
            if has_gathered || frames.may_wait() {
                self.output.flush();
                last_flush = Instant::now();
            }
            let accepted = match frames.next_frame() {
                Ok(Some(Frame::Line(line))) => self.handle(line),
                Ok(Some(Frame::Oversized(start))) => {
                    self.refuse(
                        start,
                        RpcError::invalid_request("the message is over the limit of 32 MiB"),
                    );
                    None
                }
                Ok(None) => break,
                Err(error) => {
                    warn(format!("cannot read the input: {error}"));
                    break;
                }
            };
            // A new reader needs the input while this thread runs the job.
            drop(frames);
            if let Some(accepted) = accepted
                && self.run(accepted) == Role::Displaced
            {
                self.output.flush();
                self.handover.retire();
                return;
            }
        }
        self.end_session();
    }

    fn end_session(&self) {
        self.output.flush();
        self.peer.session.ended.raise();
        self.core.closing.raise();
    }

    /// Replies to a line, or gives the job that will.
    fn handle(&self, line: &[u8]) -> Option<JobWithSlot> {
        if line.trim_ascii().is_empty() {
            return None;
        }
        match methods::handle_bytes(&self.core, line, &self.peer) {
            // The handshake may have had to wait for outside servers.
            Action::Nothing => self.announce_after_handshake(),
            Action::Reply(reply) => {
                self.output.queue(reply.bytes);
                self.announce_after_handshake();
            }
            Action::Run(job) => match self.take_slot(1 + bulk(line.len())) {
                Ok(slot) => return Some(JobWithSlot { job, slot }),
                Err(error) => self.refuse(line, error),
            },
        }
        None
    }

    fn refuse(&self, line: &[u8], error: RpcError) {
        let reply = self.peer.session.refuse(Unreadable::new(line, error));
        self.output.queue(reply.bytes);
    }

    fn announce_after_handshake(&self) {
        if self.peer.session.revision().is_some()
            && !self.is_announcing.swap(true, Relaxed)
            && let Some(job) = methods::session_stream(&self.core, &self.peer)
        {
            job.spawn(drop);
        }
    }

    fn take_slot(&self, weight: u32) -> Result<OwnedSemaphorePermit, RpcError> {
        self.refuse_if_closing()?;
        let slot = self.slots.clone().try_acquire_many_owned(weight).ok();
        let slot = slot.or_else(|| self.wait_for_slot(weight));
        self.is_full.store(slot.is_none(), Relaxed);
        // The drain waits only for the slots that were taken before it began.
        self.refuse_if_closing()?;
        slot.ok_or_else(|| RpcError::internal("too many calls are in flight; try again later"))
    }

    fn refuse_if_closing(&self) -> Result<(), RpcError> {
        if self.core.closing.is_raised() {
            return Err(RpcError::internal("the server is shutting down"));
        }
        Ok(())
    }

    fn wait_for_slot(&self, weight: u32) -> Option<OwnedSemaphorePermit> {
        self.output.flush();
        if self.is_full.load(Relaxed) {
            return None;
        }
        let waiting = timeout(SLOT_WAIT, self.slots.clone().acquire_many_owned(weight));
        self.runtime.block_on(waiting).ok()?.ok()
    }

    /// Tries a job on this thread. If it has to wait, the runtime finishes it.
    fn run(&self, mut accepted: JobWithSlot) -> Role {
        // While one tool is known to block, more of them should not each cost
        // the reader a millisecond.
        if accepted.job.may_block && self.handover.has_displaced() {
            self.finish_elsewhere(accepted);
            return Role::Reader;
        }
        let (poll, role) = self.handover.run_watched(|| accepted.job.try_now());
        match poll {
            Poll::Pending => self.finish_elsewhere(accepted),
            Poll::Ready(Some(reply)) => self.output.queue(reply.bytes),
            Poll::Ready(None) => {}
        }
        role
    }

    fn finish_elsewhere(&self, JobWithSlot { job, slot }: JobWithSlot) {
        let output = self.output.clone();
        job.spawn(move |reply| {
            if let Some(reply) = reply {
                output.send(reply.bytes);
            }
            drop(slot);
        });
    }

    /// Waits for the end of the input or for SIGTERM, and then for the calls in flight.
    async fn end_when_drained(self: Arc<Self>) {
        let drain = async {
            self.core.closing.raised().await;
            let _every_slot = self.slots.acquire_many(MAX_IN_FLIGHT).await;
            self.output.flush();
        };
        self.output.broken.unless_raised(drain).await;
        self.handover.end();
    }

    /// It has a thread and a runtime of its own, because a client that does
    /// not read can block all the others.
    fn watch_for_termination(self: &Arc<Self>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let signal = runtime.block_on(async { termination() })?;
        let server = self.clone();
        thread::Builder::new().spawn(move || {
            runtime.block_on(signal);
            server.core.closing.raise();
            thread::sleep(DRAIN_TIME);
            server.handover.end();
        })?;
        Ok(())
    }
}
