//! `serve`.

mod problems;
mod rules;
mod token;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::Runtime;
use toolbind::models::Budget;
use toolbind::server::{Asker, Http, Server};
use toolbind::text::quoted;
use toolbind::{Host, Registry, Signal, SkillStore};
use toolbind_host::installed_args;
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::GATEWAY_NAME;
use toolbind_registry::text::suggestion;
use toolbind_registry::{HostView, lock};

use self::problems::while_watching;
use self::rules::UsersRules;
use crate::args::{AskedBy, Serve};
use crate::failure::Failure;
use crate::terminal::{diagnose, diagnose_all, note};

/// Beside the config, where replicas record the states that were used.
const SPENT_FOLDER: &str = ".toolbind-spent";
/// How long listings wait for servers without a lock. A slower one is announced when it is ready.
const START_WAIT: Duration = Duration::from_secs(10);

pub(super) fn run(options: &Serve, host: &Arc<Host>, runtime: &Runtime) -> Result<(), Failure> {
    // A server is told what the client can do, so none starts before that is known.
    host.registry().frontage().expect_audience();
    let ready = Signal::default();
    let server = server(options, host)?.list_after(ready.clone());
    let longest_wait = START_WAIT.max(Duration::from_secs(options.wait.unwrap_or_default()));
    let Some(address) = options.http else {
        start_servers(host, ready, longest_wait, runtime);
        return Ok(while_watching(host, runtime, || server.run_stdio())?);
    };
    let http = http(options, server, host)?;
    let http = token::authenticate(http, address, options.no_auth, &host.sources().folders)?;
    let listener = http.bind(address)?;
    start_servers(host, ready, longest_wait, runtime);
    let address = listener.local_addr()?;
    Ok(while_watching(host, runtime, || {
        note(format!("listening on http://{address}/mcp"));
        // On the servers' own runtime, a call reaches its server without a change of threads.
        runtime.block_on(async { tokio::spawn(http.serve_until_terminated(listener)).await? })
    })?)
}

fn server(options: &Serve, host: &Arc<Host>) -> Result<Server, Failure> {
    let registry = host.registry();
    let mut server = Server::new(registry.clone())
        .skills_from(skills(host.clone())?)
        .known_as(&options.known_as)
        .rule_keeper(UsersRules(host.clone()))
        .spare_broker(Budget::new(registry).broker())
        .asker(match options.approval {
            None => Asker::Either,
            Some(AskedBy::Host) => Asker::Host,
            Some(AskedBy::Toolbind) => Asker::Toolbind,
        });
    if options.installed {
        // A tool's name must not change when the user adds a second server.
        let version = env!("CARGO_PKG_VERSION");
        server = server
            .with_server_names()
            .identity(&options.known_as, version);
    }
    if let Some(seconds) = options.wait {
        server = server.patience(Duration::from_secs(seconds));
    }
    if let Some(name) = &options.server {
        server = with_only(name.clone(), server, host)?;
    }
    if options.broker {
        server = with_broker(server, registry);
    }
    let key = std::env::var("TOOLBIND_SIGNING_KEY").unwrap_or_default();
    if key.trim().is_empty() {
        return Ok(server);
    }
    if let Some(config) = host.sources().configs.first() {
        let folder = config.with_file_name(SPENT_FOLDER);
        toolbind_host::check_write(&folder, &host.sources().folders)?;
        server = server.spent_states(folder);
    }
    server
        .signing_key(key.trim().as_bytes())
        .map_err(Failure::message)
}

/// What the models of these hosts call the tools of an installed toolbind.
pub(super) fn installed_view(
    host: &Host,
    readers: &[&'static AgentHost],
    known_as: Option<&str>,
) -> Result<HostView, Failure> {
    let Some(first) = readers.first() else {
        return Err(Failure::message("its hosts are not known"));
    };
    let args = installed_args(first, &host.sources().folders)?;
    let installed_as = args.iter().skip_while(|it| *it != "--as").nth(1);
    let known_as = known_as.or(installed_as.map(String::as_str));
    let registry = host.registry();
    let mut server = Server::new(registry.clone())
        .with_server_names()
        .known_as(known_as.unwrap_or(GATEWAY_NAME));
    if args.iter().any(|it| it == "--broker") {
        server = with_broker(server, registry);
    }
    let mut view = server.view_from(first);
    if readers.len() > 1 {
        view.known = None;
    }
    Ok(view)
}

/// Gives the skills. It loads them again when a plugin was switched on or off, or
/// a server's skills have changed.
fn skills(host: Arc<Host>) -> Result<impl Fn() -> Arc<SkillStore> + use<>, Failure> {
    let disabled = |host: &Host| Vec::from_iter(host.plan().disabled_plugins().cloned());
    let store = Arc::new(host.skills()?);
    diagnose_all(store.diagnostics());
    let loaded = Mutex::new((disabled(&host), store));
    Ok(move || {
        let mut loaded = lock(&loaded);
        let now = disabled(&host);
        if now != loaded.0 || loaded.1.is_outdated() {
            match host.skills() {
                Ok(store) => *loaded = (now, Arc::new(store)),
                Err(error) => diagnose(&error.into()),
            }
        }
        loaded.1.clone()
    })
}

/// Serves one server's tools, under their bare names.
fn with_only(only: String, server: Server, host: &Host) -> Result<Server, Failure> {
    let registry = host.registry();
    let catalog = registry.catalog();
    let names = catalog.servers().map(|server| server.name.as_str());
    if catalog.server(&only).is_none() {
        let plan = host.plan();
        let outside = plan.servers.iter().map(|server| server.name.as_str());
        let suggestion = suggestion(&only, names.chain(outside).filter(|name| *name != only));
        let message = format!("no server is called {}{suggestion}", quoted(&only));
        return Err(Failure::Message(message));
    }
    // Taking the program's others out of the registry also keeps the broker from them.
    for other in names.filter(|name| *name != only) {
        registry.remove_server(other);
    }
    let version = match registry.plugins().iter().find(|it| it.server == only) {
        Some(plugin) => plugin.version,
        None => env!("CARGO_PKG_VERSION"),
    };
    Ok(server.identity(&only, version).only_server(&only))
}

/// Lists the pinned tools, and the broker that reaches the rest.
fn with_broker(server: Server, registry: &Registry) -> Server {
    let budget = Budget::new(registry).ranked(0);
    let registry = registry.clone();
    server.listing(move || {
        let mut tools = budget.select("");
        tools.retain(|tool| tool.is_pinned());
        let broker = budget.broker();
        if !registry.catalog().is_denied(&broker) {
            tools.push(broker.into());
        }
        tools
    })
}

fn http(options: &Serve, server: Server, host: &Host) -> Result<Http, Failure> {
    let mut http = server.http();
    for name in &options.allow_host {
        http = http.allow_host(name);
    }
    for origin in &options.allow_origin {
        http = http.allow_origin(origin);
    }
    match host.remotes() {
        [] => Ok(http),
        [remote] => Ok(http.routes(remote.routes())),
        _ => Err(Failure::Usage("only one config may have `remotePlugins`")),
    }
}

/// Starts the servers whose tools are not known, and raises `ready` once they
/// are, or after `longest_wait`.
fn start_servers(host: &Host, ready: Signal, longest_wait: Duration, runtime: &Runtime) {
    let bridge = host.bridge().clone();
    if bridge.list().iter().all(|server| server.tools.is_some()) {
        ready.raise();
        return;
    }
    let discovery = runtime.spawn(async move { bridge.discover().await });
    let audience_known = host.registry().frontage().audience_known();
    runtime.spawn(async move {
        audience_known.raised().await;
        // The discovery goes on after the wait has ended.
        let _ = tokio::time::timeout(longest_wait, discovery).await;
        ready.raise();
    });
}
