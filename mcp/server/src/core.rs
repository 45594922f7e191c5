//! A running server's state, which every transport and method shares.

use std::sync::Arc;

use tokio::sync::Semaphore;
use toolbind_registry::{Registry, Signal};

use crate::job::{Action, Job};
use crate::listing::{Lister, Listing, SkillSource};
use crate::prompt::Prompt;
use crate::questions::Calls;
use crate::replies::{Output, Replies};
use crate::resource::Resource;
use crate::session::Request;
use crate::wire::{Reply, RpcError};

/// How many requests may read skills at once. Each may hold a file of
/// 16 MiB several times over.
pub(crate) const MAX_SKILL_READERS: usize = 4;

pub(crate) struct Core {
    pub(crate) registry: Registry,
    pub(crate) skills: SkillSource,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) lister: Lister,
    pub(crate) replies: Replies,
    pub(crate) calls: Arc<Calls>,
    pub(crate) skill_readers: Semaphore,
    /// Raised when listings no longer wait for outside servers to start.
    pub(crate) ready: Signal,
    /// Raised when the server stops. That ends the streams of notifications.
    pub(crate) closing: Signal,
}

impl Core {
    pub(crate) fn listing(&self) -> Arc<Listing> {
        self.lister.listing_of(&self.registry, &self.skills)
    }

    /// Replies at once.
    pub(crate) fn reply(&self, request: &Request, output: Output) -> Action {
        Action::Reply(self.replies.write(request.id, &request.profile, output))
    }

    /// Replies with the outcome of `work`, which may read skills' files. It is
    /// a job, so that the disk holds up no other request.
    pub(crate) fn reply_from_skills(
        self: &Arc<Self>,
        request: &Request,
        work: impl SkillWork,
    ) -> Action {
        Action::Run(Job::blocking(self.skill_job(request, work)))
    }

    /// Like [`reply_from_skills`](Self::reply_from_skills), once the server is
    /// ready to list.
    pub(crate) fn list_from_skills(
        self: &Arc<Self>,
        request: &Request,
        work: impl SkillWork,
    ) -> Action {
        let ready = self.ready.clone();
        let job = self.skill_job(request, work);
        Action::Run(Job::blocking(async move {
            ready.raised().await;
            job.await
        }))
    }

    fn skill_job<W: SkillWork>(
        self: &Arc<Self>,
        request: &Request,
        work: W,
    ) -> impl Future<Output = Option<Reply>> + use<W> {
        let core = self.clone();
        let id = request.id.to_owned();
        let profile = request.profile.clone();
        async move {
            let _turn = core.skill_readers.acquire().await;
            Some(match work(&core, &core.listing()) {
                Ok(output) => core.replies.write(&id, &profile, output),
                Err(error) => error.reply(Some(&id)),
            })
        }
    }
}

/// A closure that answers a request from the skills.
pub(crate) trait SkillWork:
    FnOnce(&Core, &Listing) -> Result<Output, RpcError> + Send + 'static
{
}

impl<F: FnOnce(&Core, &Listing) -> Result<Output, RpcError> + Send + 'static> SkillWork for F {}
