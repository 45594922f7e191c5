//! The stdio transport.
//!
//! The thread that reads a call also runs it, which saves two thread switches. So that a tool
//! that blocks holds up nothing, the calling thread stands by, and starts a new reader when one
//! call has kept the old one for a millisecond.

use std::io::{self, BufWriter, Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use toolbind_registry::{Caller, Cancellation};

use crate::frames::{Frame, Frames};
use crate::job::Job;
use crate::message::{Fault, INTERNAL_ERROR, INVALID_REQUEST, leading_id};
use crate::protocol::{Step, unreadable};
use crate::session::{Link, Outlet};
use crate::{DRAIN_LIMIT, MAX_IN_FLIGHT, MAX_MESSAGE_BYTES, Server, lock, termination, weight};

const TICK: Duration = Duration::from_millis(1);
const TICKS_BEFORE_SLEEP: u32 = 200;
/// How long replies gather into one write. A client can then refill the input before it runs dry.
const GATHER: Duration = Duration::from_micros(50);
/// While every slot is taken nothing is read, not even a cancellation, so the wait has an end.
const SLOT_WAIT: Duration = Duration::from_secs(5);
/// Tools run on the reader, so it has the stack of a main thread.
const READER_STACK_BYTES: usize = 8 << 20;

struct Output {
    writer: Mutex<BufWriter<Box<dyn Write + Send>>>,
    /// Raised when the client no longer reads.
    broken: Cancellation,
}

impl Output {
    /// Blocks while the client does not read, which is the back-pressure.
    fn with(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> bool {
        write(&mut *lock(&self.writer))
            .inspect_err(|_| self.broken.cancel())
            .is_ok()
    }

    fn queue(&self, mut message: Vec<u8>) -> bool {
        message.push(b'\n');
        self.with(|writer| writer.write_all(&message))
    }

    fn flush(&self) -> bool {
        self.with(|writer| writer.flush())
    }
}

impl Outlet for Output {
    fn send(&self, message: Vec<u8>) -> bool {
        self.queue(message) && self.flush()
    }
}

struct Connection {
    server: Arc<Server>,
    link: Link,
    frames: Mutex<Frames<Box<dyn Read + Send>>>,
    output: Arc<Output>,
    runtime: Handle,
    slots: Arc<Semaphore>,
    is_jammed: AtomicBool,
    is_announcing: AtomicBool,
    /// Odd while the reader runs a call. Whoever makes it even again decides who reads on.
    turn: AtomicU64,
    /// Former readers that are still inside a tool.
    displaced: AtomicUsize,
    standby: Thread,
    is_standby_asleep: AtomicBool,
    is_over: AtomicBool,
}

impl Server {
    /// Serves on stdin and stdout until the input closes or SIGTERM arrives, and answers every
    /// call in flight before it returns. It needs no runtime from the caller; async tools run on tokio.
    ///
    /// On Unix the process's own stdout then leads to stderr, so a stray `println!` does no harm.
    pub fn run_stdio(self) -> io::Result<()> {
        let (input, writer) = take_standard_streams()?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .max_blocking_threads(MAX_IN_FLIGHT as usize)
            .build()?;
        let output = Arc::new(Output {
            writer: BufWriter::with_capacity(32 << 10, writer).into(),
            broken: Cancellation::default(),
        });
        let connection = Arc::new(Connection {
            server: Arc::new(self),
            link: Link {
                session: Arc::default(),
                outlet: Some(output.clone()),
                caller: Caller::default(),
                host_approves: true,
            },
            frames: Frames::new(input, MAX_MESSAGE_BYTES).into(),
            output,
            runtime: runtime.handle().clone(),
            slots: Arc::new(Semaphore::new(MAX_IN_FLIGHT as usize)),
            is_jammed: false.into(),
            is_announcing: false.into(),
            turn: 0.into(),
            displaced: 0.into(),
            standby: thread::current(),
            is_standby_asleep: false.into(),
            is_over: false.into(),
        });
        connection.watch_for_termination()?;
        connection.start_reader()?;
        runtime.spawn(connection.clone().drain());
        let outcome = connection.stand_by();
        runtime.shutdown_background();
        outcome
    }
}

impl Connection {
    fn start_reader(self: &Arc<Self>) -> io::Result<()> {
        let connection = self.clone();
        thread::Builder::new()
            .stack_size(READER_STACK_BYTES)
            .spawn(move || connection.read())
            .map(drop)
    }

    fn stand_by(self: &Arc<Self>) -> io::Result<()> {
        let (mut last, mut idle_ticks) = (0, TICKS_BEFORE_SLEEP);
        while !self.is_over.load(SeqCst) {
            let turn = self.turn.load(SeqCst);
            idle_ticks = if turn == last && turn.is_multiple_of(2) {
                idle_ticks + 1
            } else {
                0
            };
            if turn == last
                && turn % 2 == 1
                && self
                    .turn
                    .compare_exchange(turn, turn + 1, SeqCst, SeqCst)
                    .is_ok()
            {
                self.displaced.fetch_add(1, SeqCst);
                self.start_reader()?;
            }
            last = turn;
            if idle_ticks < TICKS_BEFORE_SLEEP {
                thread::park_timeout(TICK);
            } else {
                self.is_standby_asleep.store(true, SeqCst);
                if self.turn.load(SeqCst) == turn {
                    thread::park();
                }
                self.is_standby_asleep.store(false, SeqCst);
            }
        }
        Ok(())
    }

    /// It has a thread of its own, because a client that does not read can block all the others.
    fn watch_for_termination(self: &Arc<Self>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let (signal, connection) = (runtime.block_on(async { termination() })?, self.clone());
        let watch = move || {
            runtime.block_on(signal);
            connection.server.closing.cancel();
            thread::sleep(DRAIN_LIMIT);
            connection.end();
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    /// Waits for the end of the input or for SIGTERM, and then for the calls in flight.
    async fn drain(self: Arc<Self>) {
        let finish = async {
            self.server.closing.cancelled().await;
            let _all = self.slots.acquire_many(MAX_IN_FLIGHT).await;
            self.output.flush();
        };
        self.output.broken.unless_cancelled(finish).await;
        self.end();
    }

    fn end(&self) {
        self.is_over.store(true, SeqCst);
        self.standby.unpark();
    }

    fn read(self: Arc<Self>) {
        let _runtime = self.runtime.enter();
        self.output.flush();
        let mut flushed = std::time::Instant::now();
        for count in 0_u64.. {
            let mut frames = lock(&self.frames);
            if frames.is_dry() || (count % 4 == 0 && flushed.elapsed() > GATHER) {
                self.output.flush();
                flushed = std::time::Instant::now();
            }
            let job = match frames.next() {
                Ok(Some(Frame::Line(line))) if line.trim_ascii().is_empty() => None,
                Ok(Some(Frame::Line(line))) => self.handle(line),
                Ok(Some(Frame::Oversized(start))) => self.refuse(
                    start,
                    INVALID_REQUEST,
                    "the message is over the limit of 32 MiB",
                ),
                Ok(None) | Err(_) => break,
            };
            drop(frames);
            if job.is_some_and(|(job, slot)| !self.run(job, slot)) {
                return;
            }
        }
        self.output.flush();
        self.link.session.ended.cancel();
        self.server.closing.cancel();
    }

    fn refuse<T>(&self, line: &[u8], code: i32, message: &str) -> Option<T> {
        self.output
            .queue(unreadable(Fault::new(code, message), leading_id(line), &self.link).bytes);
        None
    }

    fn handle(&self, line: &[u8]) -> Option<(Job, OwnedSemaphorePermit)> {
        match self.server.handle_bytes(line, &self.link) {
            Step::Run(job) => {
                let is_closing = || self.server.closing.is_cancelled();
                let slot = (!is_closing())
                    .then(|| self.take_slot(weight(line.len())))
                    .flatten();
                // Asked again, since the drain waits only for the slots that were taken before it.
                let refusal = match slot {
                    _ if is_closing() => "the server is shutting down",
                    Some(slot) => return Some((job, slot)),
                    None => "too many calls are in flight; try again later",
                };
                self.refuse(line, INTERNAL_ERROR, refusal)
            }
            Step::Reply(reply) => {
                self.output.queue(reply.bytes);
                if lock(&self.link.session.terms).is_some()
                    && !self.is_announcing.swap(true, SeqCst)
                {
                    self.server.session_stream(&self.link)?.spawn(drop);
                }
                None
            }
            Step::Nothing => None,
        }
    }

    fn take_slot(&self, weight: u32) -> Option<OwnedSemaphorePermit> {
        let slot = self
            .slots
            .clone()
            .try_acquire_many_owned(weight)
            .ok()
            .or_else(|| {
                self.output.flush();
                let patience = if self.is_jammed.load(SeqCst) {
                    Duration::ZERO
                } else {
                    SLOT_WAIT
                };
                self.runtime
                    .block_on(timeout(
                        patience,
                        self.slots.clone().acquire_many_owned(weight),
                    ))
                    .ok()?
                    .ok()
            });
        self.is_jammed
            .store(slot.is_none(), std::sync::atomic::Ordering::Relaxed);
        slot
    }

    /// Runs a job, and says whether this thread is still the reader.
    fn run(&self, mut job: Job, slot: OwnedSemaphorePermit) -> bool {
        let (mut poll, mut is_reader) = (Poll::Pending, true);
        // While one tool is known to block, more of them should not each cost a millisecond.
        if !job.may_block || self.displaced.load(SeqCst) == 0 {
            let turn = self.turn.fetch_add(1, SeqCst) + 1;
            if self.is_standby_asleep.load(SeqCst) {
                self.standby.unpark();
            }
            poll = job.try_now();
            is_reader = self
                .turn
                .compare_exchange(turn, turn + 1, SeqCst, SeqCst)
                .is_ok();
        }
        match poll {
            Poll::Ready(reply) => _ = reply.map(|reply| self.output.queue(reply.bytes)),
            Poll::Pending => {
                let output = self.output.clone();
                job.spawn(move |reply| {
                    reply.map(|reply| output.send(reply.bytes));
                    drop(slot);
                });
            }
        }
        if !is_reader {
            self.output.flush();
            self.displaced.fetch_sub(1, SeqCst);
        }
        is_reader
    }
}

type Streams = (Box<dyn Read + Send>, Box<dyn Write + Send>);

/// Moves the protocol to private descriptors, out of reach of tools and their child processes.
#[cfg(unix)]
fn take_standard_streams() -> io::Result<Streams> {
    use std::fs::File;
    use std::os::fd::AsFd;

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    // A listing then fits in one write. This fails on anything but a pipe, which is fine.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&output, 256 << 10);
    Ok((Box::new(input), Box::new(output)))
}

#[cfg(not(unix))]
fn take_standard_streams() -> io::Result<Streams> {
    Ok((Box::new(io::stdin()), Box::new(io::stdout())))
}
