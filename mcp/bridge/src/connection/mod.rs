//! One live connection to a server, through rmcp.

mod call;
mod handler;
mod http;
mod log;
mod pipes;
mod probe;
mod process;
mod progress;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

pub use http::http_client;
use rmcp::RoleClient;
use rmcp::model::{ClientRequest, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, Peer, RunningService, ServiceError,
    serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::time::timeout;
use toolbind_registry::Diagnostic;
use toolbind_registry::text::quoted;

use self::handler::{Handler, Inbox};
use self::process::Process;
use self::progress::WithProgress;
use crate::config::{Launch, Settings, Target};
use crate::lockfile::Definitions;
use crate::oauth::Tokens;
use crate::secrets::Secrets;
use crate::upstream::Upstream;

/// The largest message from a server.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 20_000;

type Service = RunningService<RoleClient, Handler>;

pub(crate) struct Connection {
    service: Service,
    inbox: Arc<Inbox>,
    runtime: Handle,
    peer: Counterpart,
    pub(crate) settings: Settings,
}

/// What is needed to say why something went wrong.
struct Counterpart {
    name: String,
    secrets: Secrets,
    process: Option<Process>,
    tokens: Option<Tokens>,
}

impl Counterpart {
    /// All that a failure must not show.
    fn all_secrets(&self) -> Secrets {
        let mut secrets = self.secrets.clone();
        self.tokens
            .iter()
            .for_each(|tokens| tokens.add_to(&mut secrets));
        secrets
    }

    fn explain(&self, what: &str) -> String {
        let evidence = self
            .process
            .as_ref()
            .map(Process::evidence)
            .unwrap_or_default();
        self.all_secrets().redact(&format!(
            "the server {} {what}{evidence}",
            quoted(&self.name)
        ))
    }

    /// Like `explain`, after giving a process that has hung up a moment to exit.
    async fn diagnose(
        &self,
        what: &str,
        error: &(dyn std::error::Error + Send + Sync + 'static),
    ) -> String {
        if let Some((tokens, challenge)) = self.tokens.as_ref().zip(http::challenge(error)) {
            tokens.remember_challenge(&challenge);
            return self.explain(&format!(
                "refused our credentials; check its `headers`, or run `toolbind plugin login {}`",
                self.name
            ));
        }
        match &self.process {
            Some(process) if process.has_exited_within(Duration::from_secs(2)).await => {
                self.explain(what)
            }
            _ => self.explain(&format!("{what}: {}", http::causes(error))),
        }
    }
}

fn probing() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    }
}

async fn serve(
    transport: impl Transport<RoleClient> + 'static,
    inbox: &Arc<Inbox>,
    lifecycle: ClientLifecycleMode,
) -> Result<Service, ClientInitializeError> {
    let transport = WithProgress(transport, inbox.clone());
    serve_client_with_lifecycle(Handler(inbox.clone()), transport, lifecycle).await
}

impl Connection {
    /// Connects, lists the tools, and follows changes to them.
    pub(crate) async fn open(
        upstream: &Arc<Upstream>,
        user: Option<&str>,
    ) -> Result<Arc<Self>, String> {
        let config = &upstream.config;
        let unusable = |cause| {
            format!(
                "the server {} cannot be used: {cause}",
                quoted(&config.name)
            )
        };
        let (settings, Launch { target, secrets }) = (
            config.settings().map_err(unusable)?,
            config.launch().map_err(unusable)?,
        );
        let mut peer = Counterpart {
            name: config.name.clone(),
            secrets,
            process: None,
            tokens: None,
        };
        let inbox = Arc::new(Inbox::default());
        let start = async {
            let service = Self::shake_hands(upstream, &target, user, &inbox, &mut peer).await?;
            let (definitions, diagnostics) = list_tools(&service, &peer).await?;
            // One user's list may be older than the shared one, or for that user alone.
            if user.is_none() {
                upstream.publish(definitions, diagnostics);
            }
            Ok::<_, String>(service)
        };
        let Ok(service) = timeout(settings.connect_time, start).await else {
            return Err(peer.explain(&format!(
                "did not start within {:?}; raise its `connectTimeoutMs`",
                settings.connect_time
            )));
        };
        let connection = Arc::new(Self {
            service: service?,
            inbox,
            runtime: Handle::current(),
            peer,
            settings,
        });
        if user.is_none() {
            connection.follow_changes(upstream);
        }
        Ok(connection)
    }

    async fn shake_hands(
        upstream: &Upstream,
        target: &Target,
        user: Option<&str>,
        inbox: &Arc<Inbox>,
        peer: &mut Counterpart,
    ) -> Result<Service, String> {
        let outcome: Result<Service, ClientInitializeError> = match target {
            Target::Http {
                url,
                headers,
                oauth,
            } => {
                let tokens = peer
                    .tokens
                    .insert(Tokens::new(&upstream.folders, url))
                    .clone();
                let user = upstream
                    .adapter
                    .as_ref()
                    .zip(user)
                    .map(|(adapter, user)| (adapter.user_header(), user));
                let connecting = http::connect(inbox, url, headers, user, tokens, oauth).await;
                connecting.map_err(|cause| peer.explain(&format!("cannot be used: {cause}")))?
            }
            Target::Process { .. } => {
                let mut attempt = async |lifecycle| {
                    let spawned = Process::spawn(upstream, target, &peer.secrets);
                    let (process, pipes) = spawned
                        .map_err(|cause| peer.explain(&format!("cannot be started: {cause}")))?;
                    peer.process = Some(process);
                    Ok::<_, String>(serve(pipes, inbox, lifecycle).await)
                };
                match attempt(probing()).await? {
                    Ok(service) => Ok(service),
                    // It started too slowly for the probe, and then refused the handshake.
                    Err(ClientInitializeError::JsonRpcError(_)) => {
                        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                        attempt(ClientLifecycleMode::Discover { preferred_versions }).await?
                    }
                    // Some old servers exit when their first message is not `initialize`.
                    Err(_) => attempt(ClientLifecycleMode::Initialize).await?,
                }
            }
        };
        match outcome {
            Ok(service) => Ok(service),
            Err(error) => Err(peer.diagnose("failed to start", &error).await),
        }
    }

    fn follow_changes(self: &Arc<Self>, upstream: &Arc<Upstream>) {
        let (inbox, peer) = (self.inbox.clone(), self.service.peer().clone());
        let (connection, upstream) = (Arc::downgrade(self), Arc::downgrade(upstream));
        let relist = async move {
            loop {
                inbox.changed.notified().await;
                let Some((connection, upstream)) = connection.upgrade().zip(upstream.upgrade())
                else {
                    return;
                };
                // A refresh that fails keeps the old list.
                if let Ok(Ok((tools, diagnostics))) = timeout(
                    connection.settings.call_time,
                    list_tools(&connection.service, &connection.peer),
                )
                .await
                {
                    upstream.publish(tools, diagnostics);
                }
            }
        };
        let (inbox, info) = (self.inbox.clone(), json!(peer.peer_info().as_deref()));
        let must_subscribe = info["protocolVersion"].as_str() >= Some("2026-07-28")
            && info["capabilities"]["tools"]["listChanged"] == true;
        let subscribe = async move {
            let filter: SubscriptionFilter =
                serde_json::from_value(json!({"toolsListChanged": true})).unwrap_or_default();
            while must_subscribe && let Ok(mut subscription) = peer.listen(filter.clone()).await {
                // The list may have changed before the subscription began.
                inbox.changed.notify_one();
                while let Ok(Some(_)) = subscription.next().await {
                    inbox.changed.notify_one();
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        let closed = self.inbox.closed.clone();
        tokio::spawn(async move {
            closed
                .unless_cancelled(futures_util::future::join(relist, subscribe))
                .await
        });
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.inbox.closed.is_cancelled()
            || self.service.is_transport_closed()
            || self.peer.process.as_ref().is_some_and(Process::has_exited)
    }

    pub(crate) fn explain(&self, what: &str) -> String {
        self.peer.explain(what)
    }

    pub(crate) async fn close(&self) {
        self.inbox.closed.cancel();
        self.service.cancellation_token().cancel();
        if let Some(process) = &self.peer.process {
            process.stop().await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.inbox.closed.cancel();
    }
}

/// Follows the cursors to the end. A bad definition costs only itself.
async fn list_tools(
    service: &Peer<RoleClient>,
    peer: &Counterpart,
) -> Result<(Definitions, Vec<Diagnostic>), String> {
    let (mut tools, mut diagnostics) = (Definitions::new(), Vec::new());
    let mut warn = |what: &str| {
        diagnostics.push(Diagnostic::warning(
            "bad-tool-list",
            format!("the server {} {what}", quoted(&peer.name)),
        ))
    };
    let (mut cursors, mut params, mut bytes) = (HashSet::new(), json!({}), 0);
    loop {
        let request: ClientRequest =
            serde_json::from_value(json!({"method": "tools/list", "params": params}))
                .map_err(|error| error.to_string())?;
        let mut page = match service.send_request(request).await {
            Ok(page) => json!(page),
            // A server with only prompts or resources.
            Err(ServiceError::McpError(error)) if error.code.0 == -32601 => break,
            Err(error) => return Err(peer.diagnose("did not list its tools", &error).await),
        };
        if page.get("nextCursor").is_some() {
            bytes += page.to_string().len();
        }
        let Some(listed) = page.get_mut("tools").and_then(Value::as_array_mut) else {
            return Err(peer.explain("sent a tool list without `tools`"));
        };
        for mut definition in listed.drain(..) {
            peer.secrets.redact_definition(&mut definition);
            match definition["name"]
                .as_str()
                .filter(|name| !name.is_empty())
                .map(str::to_owned)
            {
                None => warn("lists a tool without a name"),
                Some(name) if tools.get(&name).is_some_and(|first| *first != definition) => {
                    warn(&format!(
                        "lists two tools called {}; the first is used",
                        quoted(&name)
                    ))
                }
                Some(name) => _ = tools.insert(name, definition),
            }
        }
        match page["nextCursor"]
            .as_str()
            .filter(|cursor| cursors.insert(cursor.to_string()))
        {
            None => break,
            Some(_)
                if cursors.len() >= MAX_PAGES
                    || tools.len() >= MAX_TOOLS
                    || bytes >= MAX_MESSAGE_BYTES =>
            {
                warn(&format!(
                    "lists more than {MAX_PAGES} pages, {MAX_TOOLS} tools or 64 MiB; the rest is left out"
                ));
                break;
            }
            Some(cursor) => params = json!({"cursor": cursor}),
        }
    }
    Ok((tools, diagnostics))
}
