//! A connection from its opening to its close.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join;
use rmcp::RoleClient;
use rmcp::model::SubscriptionFilter;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, Peer};
use serde_json::json;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};
use toolbind_files::Folders;
use toolbind_registry::Signal;

use super::failures::Explainer;
use super::handler::Inbox;
use super::handshake::{self, Service};
use super::http;
use super::listing::{ToolList, list_tools};
use super::log::Log;
use super::process::Process;
use crate::error::{ServerError, ServerFailure};
use crate::oauth::Tokens;
use crate::spec::{Endpoint, Program, ServerSpec, Target};

const RESUBSCRIBE_DELAY: Duration = Duration::from_secs(1);

type OnList = Box<dyn Fn(ToolList) + Send + Sync>;

/// Whose connection it is.
pub(crate) enum Sharing {
    /// Everyone's. The callback gets the server's tools, and each change to them.
    AllCallers(OnList),
    /// That of the user with this ID. Its list is not passed on, since it may
    /// be for that user alone.
    OneUser(Arc<str>),
}

pub(crate) struct Connection {
    pub(super) service: Service,
    pub(super) inbox: Arc<Inbox>,
    pub(super) runtime: Handle,
    pub(super) explainer: Explainer,
    pub(super) call_time: Duration,
}

impl Connection {
    /// Connects and lists the tools. If `stopped` is raised meanwhile, it ends
    /// the server's process and fails.
    pub(crate) async fn open(
        spec: &ServerSpec,
        folders: &Folders,
        sharing: Sharing,
        stopped: &Signal,
    ) -> Result<Arc<Self>, ServerError> {
        let server = spec.name.clone();
        let mut launch = match spec.launcher.launch() {
            Ok(launch) => launch,
            Err(cause) => {
                return Err(ServerError::Unusable {
                    server,
                    source: cause.into(),
                });
            }
        };
        launch.target.add_secrets_to(&mut launch.secrets);
        let mut opening = Opening {
            spec,
            folders,
            inbox: Arc::default(),
            explainer: Explainer::new(&spec.name, launch.secrets),
        };
        let limit = spec.settings.connect_time;
        let starting = timeout(limit, opening.start(&launch.target, &sharing));
        let (service, tools) = match stopped.unless_raised(starting).await {
            Some(Ok(Ok(started))) => started,
            Some(Ok(Err(failure))) => return Err(opening.failed(failure)),
            Some(Err(_)) => {
                let what = format!("did not start within {limit:?}; raise its `connectTimeoutMs`");
                return Err(opening.failed(opening.explainer.explain(&what)));
            }
            None => {
                opening.explainer.stop_process().await;
                return Err(ServerError::Interrupted { server });
            }
        };
        let connection = Arc::new(Self {
            service,
            inbox: opening.inbox,
            runtime: Handle::current(),
            explainer: opening.explainer,
            call_time: spec.settings.call_time,
        });
        if let Sharing::AllCallers(on_list) = sharing {
            on_list(tools);
            connection.follow_changes(on_list);
        }
        Ok(connection)
    }

    fn follow_changes(self: &Arc<Self>, on_list: OnList) {
        let relisting = relist_on_change(Arc::downgrade(self), self.inbox.clone(), on_list);
        let subscribing = subscribe(self.service.peer().clone(), self.inbox.clone());
        let closed = self.inbox.closed.clone();
        tokio::spawn(async move { closed.unless_raised(join(relisting, subscribing)).await });
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.inbox.closed.is_raised()
            || self.service.is_transport_closed()
            || self
                .explainer
                .process
                .as_ref()
                .is_some_and(Process::has_exited)
    }

    /// "The server … `what`", with its last words.
    pub(crate) fn explain(&self, what: &str) -> ServerFailure {
        self.explainer.explain(what)
    }

    pub(crate) fn explain_stop(&self) -> ServerFailure {
        self.explainer.with_withheld(self.explain("has stopped"))
    }

    /// Returns when the server's process is gone.
    pub(crate) async fn close(&self) {
        self.inbox.closed.raise();
        self.service.cancellation_token().cancel();
        self.explainer.stop_process().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.inbox.closed.raise();
    }
}

/// A connection in the making. Its errors are redacted text.
struct Opening<'a> {
    spec: &'a ServerSpec,
    folders: &'a Folders,
    inbox: Arc<Inbox>,
    explainer: Explainer,
}

/// The outer error is for a server that could not be reached at all.
type Reached = Result<Result<Service, ClientInitializeError>, ServerFailure>;

impl Opening<'_> {
    fn failed(&self, failure: ServerFailure) -> ServerError {
        ServerError::Failed(self.explainer.with_withheld(failure))
    }

    async fn start(
        &mut self,
        target: &Target,
        sharing: &Sharing,
    ) -> Result<(Service, ToolList), ServerFailure> {
        let handshake = match target {
            Target::Program(program) => self.run_program(program).await?,
            Target::Endpoint(endpoint) => self.connect(endpoint, sharing).await?,
        };
        let service = match handshake {
            Ok(service) => service,
            Err(error) => return Err(self.explainer.diagnose("failed to start", &error).await),
        };
        let tools = list_tools(&service, &self.explainer).await?;
        Ok((service, tools))
    }

    async fn connect(&mut self, endpoint: &Endpoint, sharing: &Sharing) -> Reached {
        let tokens = Tokens::new(self.folders, &endpoint.url);
        self.explainer.tokens = Some(tokens.clone());
        let user_header = match (&self.spec.adapter, sharing) {
            (Some(adapter), Sharing::OneUser(user)) => Some((adapter.user_header(), &**user)),
            _ => None,
        };
        http::connect(&self.inbox, endpoint, user_header, &tokens)
            .await
            .map_err(|cause| self.explainer.explain(&format!("cannot be used: {cause}")))
    }

    /// Starts the program again if the first handshake shows that it needs another kind.
    async fn run_program(&mut self, program: &Program) -> Reached {
        self.explainer.withheld.clone_from(&program.withheld);
        match self.run_once(program, handshake::probing()).await? {
            Ok(service) => Ok(Ok(service)),
            // It started too slowly for the probe, and then refused `initialize`.
            Err(ClientInitializeError::JsonRpcError(_)) => {
                self.run_once(program, handshake::stateless()).await
            }
            // Some old servers exit when their first message is not `initialize`.
            Err(_) => {
                self.run_once(program, ClientLifecycleMode::Initialize)
                    .await
            }
        }
    }

    async fn run_once(&mut self, program: &Program, lifecycle: ClientLifecycleMode) -> Reached {
        let log = Log::new(
            self.folders,
            &self.spec.name,
            self.explainer.secrets.clone(),
        );
        let (process, pipes) = Process::spawn(program, log).map_err(|cause| {
            self.explainer
                .explain(&format!("cannot be started: {cause}"))
        })?;
        self.explainer.process = Some(process);
        Ok(handshake::shake_hands(pipes, &self.inbox, lifecycle).await)
    }
}

async fn relist_on_change(connection: Weak<Connection>, inbox: Arc<Inbox>, on_list: OnList) {
    loop {
        inbox.tools_changed.notified().await;
        let Some(connection) = connection.upgrade() else {
            return;
        };
        // If this fails, the old list stays.
        let listing = list_tools(&connection.service, &connection.explainer);
        if let Ok(Ok(tools)) = timeout(connection.call_time, listing).await {
            on_list(tools);
        }
    }
}

/// A stateless server tells of changes only to those who subscribe.
async fn subscribe(peer: Peer<RoleClient>, inbox: Arc<Inbox>) {
    let info = json!(peer.peer_info().as_deref());
    let is_stateless = info["protocolVersion"].as_str() >= Some("2026-07-28");
    if !is_stateless || info["capabilities"]["tools"]["listChanged"] != true {
        return;
    }
    let filter: SubscriptionFilter =
        serde_json::from_value(json!({"toolsListChanged": true})).unwrap_or_default();
    while let Ok(mut subscription) = peer.listen(filter.clone()).await {
        // The list may have changed before the subscription began.
        inbox.tools_changed.notify_one();
        while let Ok(Some(_)) = subscription.next().await {
            inbox.tools_changed.notify_one();
        }
        sleep(RESUBSCRIBE_DELAY).await;
    }
}
