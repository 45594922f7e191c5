//! Runs sync tools off the runtime's workers, several to each thread switch.
//!
//! Most such tools take microseconds, less than waking a thread does. So they queue for one
//! thread, and those that have waited behind a slow one each get a thread of their own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};
use toolbind_registry::BoxFuture;

use crate::lock;

const PATIENCE: Duration = Duration::from_millis(1);

type Task = BoxFuture<'static, ()>;

#[derive(Default)]
pub(super) struct Lane(Mutex<Line>);

#[derive(Default)]
struct Line {
    /// Each task, and when its patience ends.
    waiting: VecDeque<(Task, Instant)>,
    /// The thread that serves the line, by the number of its start.
    runner: Option<u64>,
    starts: u64,
    watcher: Option<JoinHandle<()>>,
}

impl Lane {
    pub(super) fn run(self: &Arc<Self>, task: Task) {
        let mut line = lock(&self.0);
        if line.runner.is_some() {
            line.waiting.push_back((task, Instant::now() + PATIENCE));
            if line.watcher.as_ref().is_none_or(JoinHandle::is_finished) {
                line.watcher = Some(tokio::spawn(self.clone().watch()));
            }
            return;
        }
        line.starts += 1;
        line.runner = Some(line.starts);
        let (lane, runner) = (self.clone(), line.runner);
        drop(line);
        let next = move || {
            let mut line = lock(&lane.0);
            let task = (line.runner == runner).then(|| line.waiting.pop_front())?;
            line.runner = runner.filter(|_| task.is_some());
            task.map(|(task, _)| task)
        };
        start_thread([task].into_iter().chain(std::iter::from_fn(next)));
    }

    /// Gives up on the runner if the first in line has waited too long.
    async fn watch(self: Arc<Self>) {
        let overdue = loop {
            let due = {
                let mut line = lock(&self.0);
                match line.waiting.front() {
                    Some((_, due)) if *due > Instant::now() => *due,
                    Some(_) => {
                        (line.runner, line.watcher) = (None, None);
                        break std::mem::take(&mut line.waiting);
                    }
                    None => return line.watcher = None,
                }
            };
            sleep_until(due).await;
        };
        overdue
            .into_iter()
            .for_each(|(task, _)| start_thread([task].into_iter()));
    }
}

fn start_thread(tasks: impl Iterator<Item = Task> + Send + 'static) {
    spawn_blocking(|| tasks.for_each(|task| Handle::current().block_on(task)));
}
