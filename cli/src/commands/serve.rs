//! `serve`.

use std::time::Duration;

use tokio::runtime::Runtime;
use toolbind::bridge::Bridge;
use toolbind::models::Budget;
use toolbind::remote::RemoteHost;
use toolbind::server::{Http, Server};
use toolbind::text::quoted;
use toolbind::{Host, Registry, Signal};
use toolbind_registry::text::suggestion;

use super::left_out::left_out_tools;
use crate::args::Serve;
use crate::failure::Failure;
use crate::terminal::{diagnose, diagnose_all, note};

/// How long listings wait for servers without a lock. A slower one is announced when it is ready.
const START_WAIT: Duration = Duration::from_secs(10);

pub(super) fn run(options: &Serve, host: &Host, runtime: &Runtime) -> Result<(), Failure> {
    host.refuse_loops(options.http).map_err(Failure::message)?;
    let ready = Signal::default();
    let server = server(options, host)?.list_after(ready.clone());
    let remotes = match options.server {
        Some(_) => &[],
        None => host.remotes(),
    };
    let Some(address) = options.http else {
        start_servers(host, remotes, ready, runtime);
        return Ok(server.run_stdio()?);
    };
    if host.remotes().len() > 1 {
        return Err(Failure::Usage("only one config may have `remotePlugins`"));
    }
    let http = http(options, server, remotes.first());
    let listener = http.bind(address)?;
    start_servers(host, remotes, ready, runtime);
    note(format!(
        "listening on http://{}/mcp",
        listener.local_addr()?
    ));
    Ok(http.run(listener)?)
}

fn server(options: &Serve, host: &Host) -> Result<Server, Failure> {
    let skills = host.skills()?;
    diagnose_all(skills.diagnostics());
    let mut server = Server::new(host.registry().clone()).skills(skills);
    if let Some(name) = &options.server {
        server = with_only(name.clone(), server, host)?;
    }
    if options.broker {
        server = with_broker(server, host.registry());
    }
    if let Some(key) = secret("TOOLBIND_SIGNING_KEY") {
        server = server
            .signing_key(key.as_bytes())
            .map_err(Failure::message)?;
    }
    Ok(server)
}

/// Serves one server's tools, under their bare names.
fn with_only(only: String, server: Server, host: &Host) -> Result<Server, Failure> {
    let registry = host.registry();
    let catalog = registry.catalog();
    let names = catalog.servers().map(|server| server.name.as_str());
    if catalog.server(&only).is_none() {
        let suggestion = suggestion(&only, names);
        let message = format!("no server is called {}{suggestion}", quoted(&only));
        return Err(Failure::Message(message));
    }
    // Taking the others out of the registry also keeps the broker from them.
    for other in names.filter(|name| *name != only) {
        host.bridge().remove(other);
        registry.remove_server(other);
    }
    let version = match registry.plugins().iter().find(|it| it.server == only) {
        Some(plugin) => plugin.version,
        None => env!("CARGO_PKG_VERSION"),
    };
    Ok(server
        .identity(&only, version)
        .naming(move |tool| (tool.server == only).then(|| tool.raw_name.clone())))
}

/// Lists the pinned tools, and the broker that reaches the rest.
fn with_broker(server: Server, registry: &Registry) -> Server {
    let budget = Budget::new(registry).ranked(0);
    server.listing(move || {
        let mut tools = budget.select("");
        tools.retain(|tool| tool.is_pinned());
        tools.push(budget.broker().into());
        tools
    })
}

fn http(options: &Serve, server: Server, remote: Option<&RemoteHost>) -> Http {
    let mut http = server.http();
    if let Some(token) = secret("TOOLBIND_TOKEN") {
        http = http.token(&token);
    }
    for name in &options.allow_host {
        http = http.allow_host(name);
    }
    for origin in &options.allow_origin {
        http = http.allow_origin(origin);
    }
    if let Some(remote) = remote {
        http = http.routes(remote.routes());
    }
    http
}

fn secret(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?;
    let value = value.trim();
    (!value.is_empty()).then(|| value.into())
}

/// Starts the servers whose tools are not known, and raises `ready` once they
/// are, or after `START_WAIT`.
fn start_servers(host: &Host, remotes: &[RemoteHost], ready: Signal, runtime: &Runtime) {
    let bridge = host.bridge().clone();
    for remote in remotes {
        runtime.spawn(remote.clone().watch(diagnose));
    }
    runtime.spawn(report_left_out(bridge.clone(), host.registry().clone()));
    if bridge.list().iter().all(|server| server.tools.is_some()) {
        ready.raise();
        return;
    }
    let discovery = runtime.spawn(async move { diagnose_all(&bridge.discover().await) });
    runtime.spawn(async move {
        // The discovery goes on after the wait has ended.
        let _ = tokio::time::timeout(START_WAIT, discovery).await;
        ready.raise();
    });
}

/// Says which tools are left out or held back. That can show at any time: a
/// locked server starts at its first call.
async fn report_left_out(bridge: Bridge, registry: Registry) {
    let mut reported = Vec::new();
    loop {
        let next_change = registry.catalog().replaced();
        let problems = left_out_tools(&bridge);
        diagnose_all(problems.iter().filter(|it| !reported.contains(*it)));
        reported = problems;
        next_change.await;
    }
}
