//! Keeps the input being read while a tool blocks.
//!
//! The thread that reads a call also runs it, which saves two thread switches.
//! The main thread stands by. When it finds the same call still running after
//! a millisecond, it starts a new reader.
//!
//! ```text
//!               a call starts: turn + 1
//!   ┌─────────┐ ──────────────────────▶ ┌─────────┐
//!   │ reading │                         │ running │
//!   │  (even) │ ◀────────────────────── │  (odd)  │
//!   └─────────┘  the call ends first:   └─────────┘
//!        ▲       the reader adds 1           │ the standby is first: it adds 1
//!        │                                   ▼
//!        └──── a new thread reads on ── the old one is *displaced*: it
//!                                       finishes its call, and then ends
//! ```
//!
//! Both try to take `turn` from odd to even with one compare-and-swap. Only one
//! succeeds, so there is always exactly one reader.
//!
//! The standby looks every millisecond. After 200 looks with no call it sleeps,
//! and the next call wakes it.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(1);
const TICKS_BEFORE_SLEEP: u32 = 200;

pub(super) struct Handover {
    /// Odd while the reader runs a call.
    turn: AtomicU64,
    /// How many former readers have not finished their call.
    displaced: AtomicUsize,
    standby: Thread,
    is_standby_asleep: AtomicBool,
    is_over: AtomicBool,
}

/// What a reader is after it has run a call.
#[derive(PartialEq, Eq)]
pub(super) enum Role {
    Reader,
    /// It must deliver its reply, call [`Handover::retire`], and end.
    Displaced,
}

impl Handover {
    /// The calling thread is the one that will stand by.
    pub(super) fn new() -> Self {
        Self {
            turn: AtomicU64::new(0),
            displaced: AtomicUsize::new(0),
            standby: thread::current(),
            is_standby_asleep: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        }
    }

    /// Does `work` on the reader's thread, under the standby's watch.
    pub(super) fn run_watched<T>(&self, work: impl FnOnce() -> T) -> (T, Role) {
        let turn = self.turn.fetch_add(1, SeqCst) + 1;
        if self.is_standby_asleep.load(SeqCst) {
            self.standby.unpark();
        }
        let outcome = work();
        let role = if self.try_end_turn(turn) {
            Role::Reader
        } else {
            Role::Displaced
        };
        (outcome, role)
    }

    pub(super) fn retire(&self) {
        self.displaced.fetch_sub(1, SeqCst);
    }

    /// Whether some tool is blocking a former reader right now.
    pub(super) fn has_displaced(&self) -> bool {
        self.displaced.load(SeqCst) > 0
    }

    /// Watches the readers until [`end`](Self::end) is called.
    pub(super) fn stand_by(&self, start_reader: impl Fn() -> io::Result<()>) -> io::Result<()> {
        let mut last_turn = 0;
        let mut idle_ticks = TICKS_BEFORE_SLEEP;
        while !self.is_over.load(SeqCst) {
            let turn = self.turn.load(SeqCst);
            let is_running = turn % 2 == 1;
            let is_unchanged = turn == last_turn;
            last_turn = turn;
            if is_running && is_unchanged && self.try_end_turn(turn) {
                self.displaced.fetch_add(1, SeqCst);
                start_reader()?;
            }
            idle_ticks = if is_unchanged && !is_running {
                idle_ticks + 1
            } else {
                0
            };
            if idle_ticks < TICKS_BEFORE_SLEEP {
                thread::park_timeout(TICK);
            } else {
                self.sleep_during(turn);
            }
        }
        Ok(())
    }

    /// Makes [`stand_by`](Self::stand_by) return.
    pub(super) fn end(&self) {
        self.is_over.store(true, SeqCst);
        self.standby.unpark();
    }

    fn try_end_turn(&self, turn: u64) -> bool {
        self.turn
            .compare_exchange(turn, turn + 1, SeqCst, SeqCst)
            .is_ok()
    }

    fn sleep_during(&self, turn: u64) {
        self.is_standby_asleep.store(true, SeqCst);
        // A call that started before the flag was set has woken no one.
        if self.turn.load(SeqCst) == turn {
            thread::park();
        }
        self.is_standby_asleep.store(false, SeqCst);
    }
}
