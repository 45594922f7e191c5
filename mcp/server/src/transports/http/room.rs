//! Room for requests in flight. Their number and their bytes are counted
//! apart, so that a few large ones cannot keep the small ones out.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::refusal::Refusal;
use crate::limits::{MAX_BULK, bulk};

pub(super) struct Room {
    places: Arc<Semaphore>,
    bulk: Arc<Semaphore>,
}

/// One request's room. It is freed on drop.
pub(super) struct Slot {
    _place: OwnedSemaphorePermit,
    bulk: Option<OwnedSemaphorePermit>,
}

impl Room {
    pub(super) fn new(places: usize) -> Self {
        Self {
            places: Arc::new(Semaphore::new(places)),
            bulk: Arc::new(Semaphore::new(MAX_BULK as usize)),
        }
    }

    pub(super) fn take_slot(&self) -> Result<Slot, Refusal> {
        match self.places.clone().try_acquire_owned() {
            Ok(place) => Ok(Slot {
                _place: place,
                bulk: None,
            }),
            Err(_) => Err(no_room("too many requests are in flight")),
        }
    }

    /// Makes a slot large enough for a message of this size.
    pub(super) fn grow(&self, slot: &mut Slot, message_bytes: usize) -> Result<(), Refusal> {
        let held = slot
            .bulk
            .as_ref()
            .map_or(0, OwnedSemaphorePermit::num_permits);
        let needed = bulk(message_bytes).saturating_sub(held as u32);
        if needed == 0 {
            return Ok(());
        }
        let Ok(more) = self.bulk.clone().try_acquire_many_owned(needed) else {
            return Err(no_room("too many large requests are in flight"));
        };
        match &mut slot.bulk {
            Some(held) => held.merge(more),
            None => slot.bulk = Some(more),
        }
        Ok(())
    }
}

impl Slot {
    /// The request has its reply, and no longer takes up memory.
    pub(super) fn release_bulk(&mut self) {
        self.bulk = None;
    }
}

pub(super) fn no_room(why: &str) -> Refusal {
    let message = format!("{why}; try again later");
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, &message)
}
