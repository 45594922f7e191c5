//! What a job sends on its way to the client: any messages, then its reply.
//!
//! Most jobs send no message, and making a channel for each would cost more than a small call does.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use tokio::sync::{OwnedSemaphorePermit, oneshot};
use toolbind_registry::Cancellation;

use crate::job::Job;
use crate::lock;
use crate::message::Reply;
use crate::session::Outlet;

/// Progress beyond these is dropped. A question or the reply never is.
const MAX_UNREAD: usize = 256;
const MAX_UNREAD_BYTES: usize = 256 << 10;

pub(super) enum Event {
    Message(Vec<u8>),
    /// The slot is held until the reply has been taken.
    Reply(Reply, OwnedSemaphorePermit),
}

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Mail>);

#[derive(Default)]
struct Mail {
    unread: VecDeque<Vec<u8>>,
    reader: Option<Waker>,
    is_closed: bool,
}

impl Outlet for Mailbox {
    fn send(&self, message: Vec<u8>) -> bool {
        self.put(message, |unread| {
            unread.len() < MAX_UNREAD
                && unread.iter().map(Vec::len).sum::<usize>() < MAX_UNREAD_BYTES
        })
    }

    fn insist(&self, message: Vec<u8>) -> bool {
        self.put(message, |_| true)
    }

    fn is_open(&self) -> bool {
        !lock(&self.0).is_closed
    }
}

impl Mailbox {
    fn put(&self, message: Vec<u8>, has_room: fn(&VecDeque<Vec<u8>>) -> bool) -> bool {
        let mut mail = lock(&self.0);
        let is_taken = !mail.is_closed && has_room(&mail.unread);
        mail.unread.extend(is_taken.then_some(message));
        mail.reader.take().into_iter().for_each(Waker::wake);
        is_taken
    }

    /// Turns away further messages, unless one is waiting. Says whether it did.
    pub(super) fn close_if_empty(&self) -> bool {
        let mut mail = lock(&self.0);
        mail.is_closed = mail.unread.is_empty();
        mail.is_closed
    }
}

/// The client's end of a job. It is dropped when the client hangs up.
pub(super) struct Events {
    mailbox: Arc<Mailbox>,
    last: oneshot::Receiver<Event>,
    on_hang_up: Option<Cancellation>,
}

impl Events {
    /// Gives the events, and the task that runs the job.
    pub(super) fn of(
        job: Job,
        mailbox: Arc<Mailbox>,
        slot: OwnedSemaphorePermit,
        hanging_up_cancels: bool,
    ) -> (Self, impl Future<Output = ()>) {
        let (
            Job {
                future,
                cancellation,
                ..
            },
            (sender, last),
        ) = (job, oneshot::channel());
        let task = async move {
            if let Some(reply) = future.await {
                let _ = sender.send(Event::Reply(reply, slot));
            }
        };
        (
            Self {
                mailbox,
                last,
                on_hang_up: hanging_up_cancels.then_some(cancellation),
            },
            task,
        )
    }

    /// The reply is the last event. A job that ends without one gives `None`.
    pub(super) async fn next(&mut self) -> Option<Event> {
        poll_fn(|task| {
            // Locked throughout, so that the reply cannot overtake a message.
            let mut mail = lock(&self.mailbox.0);
            if let Some(message) = mail.unread.pop_front() {
                return Poll::Ready(Some(Event::Message(message)));
            }
            mail.reader = Some(task.waker().clone());
            let last = std::task::ready!(Pin::new(&mut self.last).poll(task));
            self.on_hang_up = None;
            Poll::Ready(last.ok())
        })
        .await
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        *lock(&self.mailbox.0) = Mail {
            is_closed: true,
            ..Mail::default()
        };
        self.on_hang_up.iter().for_each(Cancellation::cancel);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::Semaphore;

    use super::*;

    fn finished_job(slots: &Arc<Semaphore>) -> (Arc<Mailbox>, Events, Cancellation) {
        let (mailbox, cancellation) = (Arc::<Mailbox>::default(), Cancellation::default());
        let future = Box::pin(async {
            Some(Reply {
                bytes: b"reply".into(),
                fault: None,
            })
        });
        let job = Job {
            future,
            may_block: false,
            cancellation: cancellation.clone(),
        };
        let slot = slots.clone().try_acquire_owned().unwrap();
        let (events, task) = Events::of(job, mailbox.clone(), slot, true);
        task.now_or_never().unwrap();
        (mailbox, events, cancellation)
    }

    #[test]
    fn a_flood_of_messages_is_cut_short_and_the_reply_still_comes_last() {
        let (mailbox, mut events, cancellation) = finished_job(&Semaphore::new(1).into());
        let taken = (0..1000_u32).filter(|number| mailbox.send(number.to_be_bytes().into()));
        assert_eq!(taken.count(), 256);
        let mut next = || events.next().now_or_never().flatten();
        for number in 0..256_u32 {
            assert!(matches!(next(), Some(Event::Message(it)) if it == number.to_be_bytes()));
        }
        assert!(matches!(next(), Some(Event::Reply(reply, _)) if reply.bytes == b"reply"));
        drop(events);
        assert!(!cancellation.is_cancelled());
    }

    #[test]
    fn large_messages_fill_it_sooner() {
        let mailbox = Mailbox::default();
        assert_eq!(
            (0..10).filter(|_| mailbox.send(vec![0; 100 << 10])).count(),
            3
        );
        assert!(mailbox.insist(vec![0; 100 << 10]));
    }

    #[test]
    fn hanging_up_cancels_the_job_frees_its_slot_and_turns_messages_away() {
        let slots = Arc::new(Semaphore::new(1));
        let (mailbox, events, cancellation) = finished_job(&slots);
        assert_eq!(slots.available_permits(), 0);
        drop(events);
        assert!(cancellation.is_cancelled() && !mailbox.is_open() && !mailbox.insist(Vec::new()));
        assert_eq!(slots.available_permits(), 1);
    }
}
