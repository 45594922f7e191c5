//! The calls that wait for a stateless client to call again.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::task::AbortHandle;
use tokio::time::sleep;
use toolbind_registry::{BoxFuture, Cancellation, lock};
use toolbind_wire::RpcError;

use super::client::CallClient;
use super::state::ANSWER_TIME;
use crate::limits::{MAX_BULK, MAX_IN_FLIGHT};
use crate::replies::Output;

/// A call that has started, over all its rounds.
pub(super) struct PausableCall {
    pub(super) work: BoxFuture<'static, Result<Output, RpcError>>,
    pub(super) client: Arc<CallClient>,
    pub(super) cancellation: Cancellation,
    /// That of its largest request. It keeps the arguments of the first, and
    /// the answers of the latest.
    pub(super) bulk: u32,
}

struct Paused {
    call: PausableCall,
    /// The task that gives up on the call if no answer comes.
    expiry: AbortHandle,
}

/// By the name in their state.
#[derive(Default)]
pub(super) struct PausedCalls(Mutex<BTreeMap<String, Paused>>);

impl PausedCalls {
    pub(super) fn keep(self: &Arc<Self>, name: &str, call: PausableCall) -> Result<(), RpcError> {
        let mut calls = lock(&self.0);
        // Counted apart, so that a few large calls cannot keep the small ones out.
        let kept_bulk: u32 = calls.values().map(|paused| paused.call.bulk).sum();
        if calls.len() >= MAX_IN_FLIGHT as usize || kept_bulk + call.bulk > MAX_BULK {
            return Err(RpcError::internal(
                "too many calls are waiting for answers; try again later",
            ));
        }
        let expiry = self.start_expiry(name.into(), call.cancellation.clone());
        calls.insert(name.into(), Paused { call, expiry });
        Ok(())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        lock(&self.0).contains_key(name)
    }

    pub(super) fn take(&self, name: &str) -> Option<PausableCall> {
        let Paused { call, expiry } = lock(&self.0).remove(name)?;
        expiry.abort();
        // One that was cancelled just as it paused would never reply.
        if call.cancellation.is_cancelled() {
            return None;
        }
        Some(call)
    }

    fn start_expiry(self: &Arc<Self>, name: String, cancellation: Cancellation) -> AbortHandle {
        let calls = Arc::downgrade(self);
        let task = tokio::spawn(async move {
            cancellation.unless_cancelled(sleep(ANSWER_TIME)).await;
            if let Some(abandoned) = calls.upgrade().and_then(|calls| calls.take(&name)) {
                abandoned.cancellation.cancel();
            }
        });
        task.abort_handle()
    }
}
