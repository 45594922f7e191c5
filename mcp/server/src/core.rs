//! A running server's state, which every transport and method shares.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use toolbind_registry::outside::Wanted;
use toolbind_registry::{Registry, Signal};
use toolbind_wire::{Reply, RpcError};

use crate::asker::Asker;
use crate::job::{Action, Job};
use crate::listing::{Lister, Listing};
use crate::profile::ClientProfile;
use crate::prompt::Prompt;
use crate::questions::Calls;
use crate::replies::{Output, Replies};
use crate::resource::Resource;
use crate::routes::{Links, Routes};
use crate::session::Request;
use crate::updates::ResourceUpdates;

/// How many requests may read skills at once. Each may hold a file of
/// 16 MiB several times over.
pub(crate) const MAX_SKILL_READERS: usize = 4;
/// Of all clients together.
pub(crate) const MAX_SUBSCRIPTIONS: usize = 16_384;
/// How long after its handshake a host takes to ask for its lists.
const FIRST_LISTS_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Core {
    pub(crate) registry: Registry,
    /// The name by which we announce ourselves.
    pub(crate) identity: String,
    pub(crate) asker: Asker,
    /// In place of the host's own.
    pub(crate) patience: Option<Duration>,
    pub(crate) instructions: Option<String>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) updates: Option<ResourceUpdates>,
    pub(crate) links: Links,
    pub(crate) room_for_subscriptions: Arc<Semaphore>,
    /// Whether outside servers have been told of a stdio client.
    pub(crate) has_sole_client: AtomicBool,
    /// Raised when that client has ended its handshake.
    pub(crate) initialized: Signal,
    pub(crate) lister: Arc<Lister>,
    pub(crate) replies: Replies,
    pub(crate) calls: Arc<Calls>,
    pub(crate) skill_readers: Semaphore,
    /// Raised when listings no longer wait for outside servers to start.
    pub(crate) ready: Signal,
    /// When a client first had to wait for that.
    pub(crate) first_wait: OnceLock<Instant>,
    /// Raised when the server stops. That ends the streams of notifications.
    pub(crate) closing: Signal,
}

impl Core {
    pub(crate) fn listing(&self) -> Arc<Listing> {
        self.lister.listing()
    }

    /// Replies at once.
    pub(crate) fn reply(&self, request: &Request, output: Output) -> Action {
        Action::Reply(self.replies.write(request.id, &request.profile, output))
    }

    /// Replies with the outcome of `work`, which must not keep its thread busy.
    pub(crate) fn reply_soon<F>(
        self: &Arc<Self>,
        request: &Request,
        work: impl FnOnce(Arc<Self>) -> F,
    ) -> Action
    where
        F: Future<Output = Result<Output, RpcError>> + Send + 'static,
    {
        Action::Run(Job::new(self.reply_with(request, work(self.clone()))))
    }

    /// Replies with the outcome of `work`, which may read skills' files. The disk
    /// then holds up no other request.
    pub(crate) fn reply_later<F>(
        self: &Arc<Self>,
        request: &Request,
        work: impl FnOnce(Arc<Self>) -> F,
    ) -> Action
    where
        F: Future<Output = Result<Output, RpcError>> + Send + 'static,
    {
        Action::Run(Job::blocking(self.reply_with(request, work(self.clone()))))
    }

    fn reply_with<F: Future<Output = Result<Output, RpcError>>>(
        self: &Arc<Self>,
        request: &Request,
        work: F,
    ) -> impl Future<Output = Option<Reply>> + use<F> {
        let core = self.clone();
        let id = request.id.to_owned();
        let profile = request.profile.clone();
        async move {
            Some(match work.await {
                Ok(output) => core.replies.write(&id, &profile, output),
                Err(error) => error.reply(Some(&id)),
            })
        }
    }

    /// Waits until outside servers have started, and have given what they have now.
    pub(crate) async fn prepare_to_list(&self, wanted: Wanted) {
        self.ready.raised().await;
        let mut refreshing = JoinSet::new();
        for offering in self.registry.catalog().offerings().values() {
            if let Some(refresh) = offering.relay.clone().refresh(wanted) {
                refreshing.spawn(refresh);
            }
        }
        refreshing.join_all().await;
    }

    /// The same, but it gives up before this client's host does. A slow server
    /// would otherwise cost the model all the others' tools.
    pub(crate) async fn prepare_in_time(&self, wanted: Wanted, client: &ClientProfile) {
        let preparing = self.prepare_to_list(wanted);
        match self.deadline(client) {
            Some(deadline) => _ = timeout_at(deadline, preparing).await,
            None => preparing.await,
        }
    }

    /// When a host that is starting up must have its lists.
    pub(crate) fn deadline(&self, client: &ClientProfile) -> Option<Instant> {
        let patience = self.patience.or(client.host().map(|host| host.patience))?;
        let deadline = *self.first_wait.get_or_init(Instant::now) + patience;
        let is_starting = !self.ready.is_raised() || Instant::now() < deadline + FIRST_LISTS_TIME;
        is_starting.then_some(deadline)
    }

    pub(crate) fn routes(&self) -> Routes<'_> {
        Routes {
            listing: self.listing(),
            own: &self.resources,
            links: &self.links,
        }
    }
}
