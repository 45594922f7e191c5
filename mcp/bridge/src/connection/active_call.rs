//! A caller's request in flight, and its time limit.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};
use toolbind_registry::{Context, Person, lock};

/// Progress gives a call its time again, up to this many times the limit.
const MAX_LIMITS: u32 = 10;

pub(super) struct ActiveCall {
    pub(super) context: Context,
    pub(super) person: Person,
    /// It is closed when the call ends. Unlike a signal, it needs no allocation.
    ended: Semaphore,
    clock: Mutex<Clock>,
    /// How many questions its own client has yet to answer.
    carried: AtomicUsize,
}

struct Clock {
    /// When the call was sent, or its last question ended.
    started: Instant,
    /// The same, or when it last made progress.
    restarted: Instant,
    /// Open questions that may be its own. While there is one, its limit waits.
    open_questions: usize,
}

impl ActiveCall {
    pub(super) fn new(context: Context) -> Self {
        let now = Instant::now();
        Self {
            person: context.person(),
            context,
            ended: Semaphore::new(0),
            carried: AtomicUsize::new(0),
            clock: Mutex::new(Clock {
                started: now,
                restarted: now,
                open_questions: 0,
            }),
        }
    }

    pub(super) fn end(&self) {
        self.ended.close();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended.is_closed()
    }

    pub(super) async fn ended(&self) {
        let _ = self.ended.acquire().await;
    }

    pub(super) fn note_progress(&self) {
        lock(&self.clock).restarted = Instant::now();
    }

    pub(super) fn open_questions(&self) -> usize {
        lock(&self.clock).open_questions
    }

    pub(super) fn is_carrying(&self) -> bool {
        self.carried.load(Relaxed) > 0
    }

    pub(super) fn carry(&self) -> Carried<'_> {
        self.carried.fetch_add(1, Relaxed);
        Carried(self)
    }

    /// Ends when the call is out of time, and gives the time that it has had.
    pub(super) async fn overdue(&self, limit: Duration, runtime: &Handle) -> Duration {
        let mut deadline = lock(&self.clock).restarted + limit;
        loop {
            // The caller's executor need not be tokio, so the timer is made on ours.
            let timer = {
                let _runtime = runtime.enter();
                sleep_until(deadline)
            };
            timer.await;
            let clock = lock(&self.clock);
            let now = Instant::now();
            let latest = clock.started + limit * MAX_LIMITS;
            deadline = match clock.open_questions {
                0 if latest <= now => return limit * MAX_LIMITS,
                0 if clock.restarted + limit <= now => return limit,
                0 => latest.min(clock.restarted + limit),
                _ => now + limit,
            };
        }
    }
}

/// A question that is on its way to this call's client.
pub(super) struct Carried<'a>(&'a ActiveCall);

impl Drop for Carried<'_> {
    fn drop(&mut self) {
        self.0.carried.fetch_sub(1, Relaxed);
    }
}

/// Holds a call's time limit for as long as it lives.
pub(super) struct OpenQuestion(Arc<ActiveCall>);

impl OpenQuestion {
    pub(super) fn new(call: &Arc<ActiveCall>) -> Self {
        lock(&call.clock).open_questions += 1;
        Self(call.clone())
    }
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        let mut clock = lock(&self.0.clock);
        clock.open_questions -= 1;
        clock.started = Instant::now();
        clock.restarted = clock.started;
    }
}

/// The clock is paused, so these times are exact and take none.
#[cfg(test)]
mod tests {
    use tokio::task::JoinHandle;
    use tokio::time::sleep;

    use super::*;

    const LIMIT: Duration = Duration::from_secs(30);

    /// Starts a call, and gives the moment at which it becomes overdue.
    fn start() -> (Arc<ActiveCall>, JoinHandle<Instant>) {
        let call = Arc::new(ActiveCall::new(Context::default()));
        let waiting = call.clone();
        let overdue = tokio::spawn(async move {
            waiting.overdue(LIMIT, &Handle::current()).await;
            Instant::now()
        });
        (call, overdue)
    }

    #[tokio::test(start_paused = true)]
    async fn a_question_holds_the_limit_and_then_gives_the_whole_time_again() {
        let (call, overdue) = start();
        let question = OpenQuestion::new(&call);
        sleep(LIMIT * 20 + LIMIT / 3).await;
        assert!(!overdue.is_finished());
        let answered = Instant::now();
        drop(question);
        assert_eq!(overdue.await.unwrap(), answered + LIMIT);
    }

    #[tokio::test(start_paused = true)]
    async fn progress_restarts_the_limit_up_to_ten_times_over() {
        for (reports, expected) in [(0, LIMIT), (3, LIMIT * 5 / 2), (50, LIMIT * 10)] {
            let started = Instant::now();
            let (call, overdue) = start();
            for _ in 0..reports {
                sleep(LIMIT / 2).await;
                call.note_progress();
            }
            assert_eq!(overdue.await.unwrap(), started + expected);
        }
    }
}
