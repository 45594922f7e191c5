//! A connection from its opening to its close.

use std::error::Error;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use toolbind_registry::{LogLevel, Signal};

use super::handshake::Introduction;
use super::link::{Link, Surroundings, Transport};
use super::listing::{Listed, Lister};
use super::opening::{Opening, OwnedLink};
use crate::error::{ServerError, ServerFailure};
use crate::spec::{ServerSpec, Target};
use crate::transports::{Failure, Process, add_helpers_headers};

/// How many calls a server may have open. A gateway has room for twice as many,
/// so one that hangs leaves room for the others.
pub(super) const MAX_CALLS: usize = 512;

/// Gets what a server lists, and says whether that is news.
type OnList = Box<dyn Fn(Listed) -> bool + Send + Sync>;

/// Whose connection it is.
pub(crate) enum Sharing {
    /// Everyone's. The callback gets the server's lists, and each change to them.
    AllCallers(OnList),
    /// That of the user with this ID. Its lists are not passed on, since they may
    /// be for that user alone.
    OneUser(Arc<str>),
}

pub(crate) struct Connection {
    pub(super) link: Arc<Link>,
    pub(super) lister: Lister,
    pub(super) on_list: Option<OnList>,
    /// When the lists go stale, if the server does not announce their changes.
    pub(super) stale_at: Mutex<Option<Instant>>,
    /// Makes listings take turns.
    pub(super) listing: tokio::sync::Mutex<()>,
    pub(super) room: Semaphore,
    /// The least level that a handshake server was asked to log.
    pub(super) log_level: Mutex<Option<LogLevel>>,
    _owned: OwnedLink,
}

impl Connection {
    /// Connects, and reads the server's lists. If `stopped` is raised meanwhile,
    /// it ends the server's process and fails.
    pub(crate) async fn open(
        spec: &ServerSpec,
        surroundings: Surroundings,
        sharing: Sharing,
        stopped: &Signal,
    ) -> Result<Arc<Self>, ServerError> {
        let server = spec.name.clone();
        let unusable = |cause: Box<dyn Error + Send + Sync>| ServerError::Unusable {
            server: server.clone(),
            source: cause.into(),
        };
        let mut launch = spec.launcher.launch().map_err(unusable)?;
        add_helpers_headers(&mut launch)
            .await
            .map_err(|cause| unusable(cause.into()))?;
        launch.target.add_secrets_to(&mut launch.secrets);
        let (user, on_list) = match sharing {
            Sharing::AllCallers(on_list) => (None, Some(on_list)),
            Sharing::OneUser(user) => (Some(user), None),
        };
        let mut opening = Opening {
            spec,
            surroundings: surroundings.into(),
            secrets: launch.secrets,
            user,
            link: None,
        };
        let limit = spec.settings.connect_time;
        let starting = timeout(limit, start(&mut opening, &launch.target));
        let (lister, listed) = match stopped.unless_raised(starting).await {
            Some(Ok(started)) => started.map_err(ServerError::Failed)?,
            Some(Err(_)) => {
                let what = format!("did not start within {limit:?}; raise its `connectTimeoutMs`");
                return Err(ServerError::Failed(opening.explain(&what)));
            }
            None => {
                if let Some(OwnedLink(link)) = &opening.link {
                    link.explainer.stop_process().await;
                }
                return Err(ServerError::Interrupted { server });
            }
        };
        let owned = opening.link.ok_or(ServerError::Interrupted { server })?;
        let connection = Arc::new(Self {
            link: owned.0.clone(),
            lister,
            on_list,
            stale_at: Mutex::default(),
            listing: tokio::sync::Mutex::default(),
            room: Semaphore::new(MAX_CALLS),
            log_level: Mutex::default(),
            _owned: owned,
        });
        connection.follow_lists(listed);
        Ok(connection)
    }

    pub(super) fn introduction(&self) -> &Introduction {
        &self.lister.introduction
    }

    pub(crate) fn is_closed(&self) -> bool {
        let process = self.link.explainer.process.as_ref();
        self.link.closed.is_raised() || process.is_some_and(Process::has_exited)
    }

    pub(crate) fn explain_stop(&self) -> ServerFailure {
        let explainer = &self.link.explainer;
        explainer.with_withheld(explainer.explain("has stopped"))
    }

    /// Returns when the server's process is gone, or its session has ended.
    pub(crate) async fn close(&self) {
        self.link.end(Failure::Ended);
        let link = self.link.clone();
        let _ = self
            .link
            .runtime
            .spawn(async move { link.end_session().await })
            .await;
        self.link.explainer.stop_process().await;
    }
}

async fn start(
    opening: &mut Opening<'_>,
    target: &Target,
) -> Result<(Lister, Listed), ServerFailure> {
    let (link, introduction) = opening.open(target).await?;
    let lister = Lister::new(link.clone(), introduction, opening.spec);
    let listed = lister.list().await?;
    if let Transport::Streamable(streamable) = &link.transport {
        streamable.wait_for_stream().await;
    }
    Ok((lister, listed))
}
