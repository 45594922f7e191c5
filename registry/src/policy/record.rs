//! What an observer hears of each call, however that ends.

use std::time::{Duration, Instant};

use super::decision::Decision;
use crate::context::{Approval, Context};
use crate::result::FailureKind;

pub(crate) type Observer = Box<dyn Fn(&CallRecord) + Send + Sync>;

/// A call that has ended. See [`Builder::observe`](crate::Builder::observe).
#[derive(Debug)]
#[non_exhaustive]
pub struct CallRecord<'a> {
    /// The tool's callable name or, if none was found, the reference.
    pub tool: &'a str,
    /// As the caller wrote them.
    pub arguments: &'a str,
    /// Who called.
    pub context: &'a Context,
    /// `None` if the call ended before the rules were applied.
    pub decision: Option<Decision>,
    /// Who had agreed to it.
    pub approval: Approval,
    /// From its start to its end, with any wait for approval.
    pub duration: Duration,
    /// How it ended.
    pub outcome: Outcome,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The tool gave a result.
    Done,
    /// The result is an error of this kind.
    Failed(FailureKind),
    /// It was dropped while the user was being asked. A stateless client
    /// brings the answer in a new call.
    Asked,
}

/// A call in flight. It reports when it is dropped, so a call that its caller
/// gives up on is reported too.
pub(crate) struct Recording<'a> {
    observers: &'a [Observer],
    started: Instant,
    pub(crate) record: CallRecord<'a>,
}

impl<'a> Recording<'a> {
    /// Gives `None` if no one observes.
    #[inline]
    pub(crate) fn start(
        observers: &'a [Observer],
        tool: &'a str,
        arguments: &'a str,
        context: &'a Context,
    ) -> Option<Self> {
        if observers.is_empty() {
            return None;
        }
        let record = CallRecord {
            tool,
            arguments,
            context,
            decision: None,
            approval: Approval::NotAsked,
            duration: Duration::ZERO,
            outcome: Outcome::Failed(FailureKind::Cancelled),
        };
        Some(Self {
            observers,
            started: Instant::now(),
            record,
        })
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.record.duration = self.started.elapsed();
        for observer in self.observers {
            observer(&self.record);
        }
    }
}
