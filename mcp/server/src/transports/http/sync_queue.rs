//! Runs sync tools off the runtime's workers, several to each thread switch.
//!
//! Most such tools take microseconds, which is less than waking a thread does.
//! So they queue for one thread, the *runner*. If the first in line has waited
//! a millisecond, the runner is stuck in a slow tool. Each waiting task then
//! gets a thread of its own, and the next task starts a new runner.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};
use toolbind_registry::{BoxFuture, lock};

const MAX_WAIT: Duration = Duration::from_millis(1);

type Task = BoxFuture<'static, ()>;

#[derive(Default)]
pub(super) struct SyncQueue(Mutex<QueueState>);

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<Waiting>,
    /// The number of the runner that serves the queue, if one does.
    runner: Option<u64>,
    runners_started: u64,
    /// The task that looks out for a wait that is too long.
    watcher: Option<JoinHandle<()>>,
}

struct Waiting {
    task: Task,
    deadline: Instant,
}

impl SyncQueue {
    pub(super) fn run(self: &Arc<Self>, task: Task) {
        let mut state = lock(&self.0);
        if state.runner.is_some() {
            let deadline = Instant::now() + MAX_WAIT;
            state.waiting.push_back(Waiting { task, deadline });
            if state.watcher.as_ref().is_none_or(JoinHandle::is_finished) {
                state.watcher = Some(tokio::spawn(self.clone().watch()));
            }
            return;
        }
        state.runners_started += 1;
        let runner = state.runners_started;
        state.runner = Some(runner);
        drop(state);

        let queue = self.clone();
        spawn_blocking(move || {
            Handle::current().block_on(task);
            while let Some(task) = queue.next_for(runner) {
                Handle::current().block_on(task);
            }
        });
    }

    /// `None` ends the runner: the queue is empty, or has been given up on it.
    fn next_for(&self, runner: u64) -> Option<Task> {
        let mut state = lock(&self.0);
        if state.runner != Some(runner) {
            return None;
        }
        let Some(next) = state.waiting.pop_front() else {
            state.runner = None;
            return None;
        };
        Some(next.task)
    }

    async fn watch(self: Arc<Self>) {
        while let Some(deadline) = self.check_deadline() {
            sleep_until(deadline).await;
        }
    }

    /// Gives up on the runner if the first in line is overdue. Gives the time
    /// at which to look again, or `None` to end the watcher.
    fn check_deadline(&self) -> Option<Instant> {
        let mut state = lock(&self.0);
        if let Some(first) = state.waiting.front()
            && first.deadline > Instant::now()
        {
            return Some(first.deadline);
        }
        state.watcher = None;
        let overdue = std::mem::take(&mut state.waiting);
        if !overdue.is_empty() {
            state.runner = None;
        }
        drop(state);
        for Waiting { task, .. } in overdue {
            spawn_blocking(|| Handle::current().block_on(task));
        }
        None
    }
}
