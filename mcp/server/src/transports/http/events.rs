//! What a job sends on its way to the client: any messages, then its reply.
//!
//! Most jobs send no message, and a channel for each would cost more than a
//! small call does. So there is a plain mailbox instead.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker, ready};

use tokio::sync::oneshot;
use toolbind_registry::{Cancellation, lock};
use toolbind_wire::Reply;

use super::room::Slot;
use crate::job::Job;
use crate::session::Outlet;

/// Progress and logs beyond these are dropped. A question or the reply never is.
const MAX_UNREAD: usize = 256;
const MAX_UNREAD_BYTES: usize = 256 << 10;

pub(super) enum Event {
    Message(Vec<u8>),
    /// The slot is held until the client has read the reply.
    Reply(Reply, Slot),
}

#[derive(Default)]
pub(super) struct Mailbox(Mutex<Mail>);

#[derive(Default)]
struct Mail {
    unread: VecDeque<Vec<u8>>,
    reader: Option<Waker>,
    is_closed: bool,
}

impl Mail {
    fn has_room(&self) -> bool {
        self.unread.len() < MAX_UNREAD
            && self.unread.iter().map(Vec::len).sum::<usize>() < MAX_UNREAD_BYTES
    }

    /// Says whether the message was taken.
    fn push(&mut self, message: Vec<u8>) -> bool {
        if self.is_closed {
            return false;
        }
        self.unread.push_back(message);
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
        true
    }
}

impl Outlet for Mailbox {
    fn send(&self, message: Vec<u8>) -> bool {
        let mut mail = lock(&self.0);
        mail.has_room() && mail.push(message)
    }

    fn send_always(&self, message: Vec<u8>) -> bool {
        lock(&self.0).push(message)
    }

    fn is_open(&self) -> bool {
        !lock(&self.0).is_closed
    }
}

impl Mailbox {
    fn close(&self) {
        *lock(&self.0) = Mail {
            is_closed: true,
            ..Mail::default()
        };
    }

    /// Turns away further messages, unless one is waiting. Says whether it did.
    pub(super) fn close_if_empty(&self) -> bool {
        let mut mail = lock(&self.0);
        mail.is_closed = mail.unread.is_empty();
        mail.is_closed
    }
}

/// Polls a job on its connection's own task, which saves a task and its wake-ups,
/// until it ends or sends a message. It then gives the job and the slot back.
pub(super) async fn attend(
    job: Job,
    slot: Slot,
    mailbox: &Mailbox,
    cancels_on_hang_up: bool,
) -> (Poll<Option<Reply>>, Job, Slot) {
    let mut attended = Attended {
        work: Some((job, slot)),
        mailbox,
        cancels_on_hang_up,
    };
    poll_fn(|task| {
        let (job, _) = attended.work.as_mut().expect("it is taken only at the end");
        let reply = job.future.as_mut().poll(task);
        if reply.is_pending() {
            let mut mail = lock(&mailbox.0);
            if mail.unread.is_empty() {
                mail.reader = Some(task.waker().clone());
                return Poll::Pending;
            }
        }
        let (job, slot) = attended.work.take().expect("it is taken only here");
        Poll::Ready((reply, job, slot))
    })
    .await
}

/// If the client hangs up, the job goes on without it.
struct Attended<'a> {
    work: Option<(Job, Slot)>,
    mailbox: &'a Mailbox,
    cancels_on_hang_up: bool,
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        // A runtime that is shutting down has dropped the connection, and takes no task.
        if let Some((job, slot)) = self.work.take()
            && let Ok(_runtime) = tokio::runtime::Handle::try_current()
        {
            self.mailbox.close();
            if self.cancels_on_hang_up {
                job.cancellation.cancel();
            }
            job.spawn(|_| drop(slot));
        }
    }
}

/// The client's end of a job. It is dropped when the client hangs up.
pub(super) struct Events {
    mailbox: Arc<Mailbox>,
    reply: oneshot::Receiver<Event>,
    cancellation: Cancellation,
    cancels_on_hang_up: bool,
}

impl Events {
    /// Gives the events, and the task that runs the job.
    pub(super) fn of(
        job: Job,
        mailbox: Arc<Mailbox>,
        slot: Slot,
    ) -> (Self, impl Future<Output = ()>) {
        let (sender, receiver) = oneshot::channel();
        let task = async move {
            if let Some(reply) = job.future.await {
                // The client may have hung up.
                let _ = sender.send(Event::Reply(reply, slot));
            }
        };
        let events = Self {
            mailbox,
            reply: receiver,
            cancellation: job.cancellation,
            cancels_on_hang_up: false,
        };
        (events, task)
    }

    pub(super) fn cancel_on_hang_up(&mut self) {
        self.cancels_on_hang_up = true;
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
            let reply = ready!(Pin::new(&mut self.reply).poll(task));
            // The job has ended, and a paused call must outlive its round.
            self.cancels_on_hang_up = false;
            Poll::Ready(reply.ok())
        })
        .await
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.mailbox.close();
        if self.cancels_on_hang_up {
            self.cancellation.cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::super::room::Room;
    use super::*;

    fn finished_job(room: &Room) -> (Arc<Mailbox>, Events, Cancellation) {
        let mailbox = Arc::<Mailbox>::default();
        let job = Job::new(async { Some(Reply::success(b"reply".into())) });
        let cancellation = job.cancellation.clone();
        let slot = room.take_slot().unwrap();
        let (mut events, task) = Events::of(job, mailbox.clone(), slot);
        events.cancel_on_hang_up();
        task.now_or_never().unwrap();
        (mailbox, events, cancellation)
    }

    #[test]
    fn a_flood_of_messages_is_cut_short_and_the_reply_still_comes_last() {
        let (mailbox, mut events, cancellation) = finished_job(&Room::new(1));
        let taken = (0..1000_u32).filter(|number| mailbox.send(number.to_be_bytes().into()));
        assert_eq!(taken.count(), 256);
        let mut next = || events.next().now_or_never().flatten();
        for number in 0..256_u32 {
            assert!(matches!(next(), Some(Event::Message(bytes)) if bytes == number.to_be_bytes()));
        }
        assert!(matches!(next(), Some(Event::Reply(reply, _)) if reply.bytes == b"reply"));
        drop(events);
        assert!(!cancellation.is_cancelled());
    }

    #[test]
    fn large_messages_fill_it_sooner() {
        let mailbox = Mailbox::default();
        let taken = std::iter::repeat_with(|| mailbox.send(vec![0; 100 << 10]));
        assert_eq!(Vec::from_iter(taken.take(4)), [true, true, true, false]);
        assert!(mailbox.send_always(vec![0; 100 << 10]));
    }

    #[test]
    fn hanging_up_cancels_the_job_frees_its_slot_and_turns_messages_away() {
        let room = Room::new(1);
        let (mailbox, events, cancellation) = finished_job(&room);
        assert!(room.take_slot().is_err());
        drop(events);
        assert!(cancellation.is_cancelled());
        assert!(!mailbox.is_open() && !mailbox.send_always(Vec::new()));
        assert!(room.take_slot().is_ok());
    }
}
