//! `serve`.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use tokio::runtime::Runtime;
use toolbind::bridge::{Bridge, ServerConfig};
use toolbind::host::{Admission, Sources};
use toolbind::models::Budget;
use toolbind::server::Server;
use toolbind::text::{did_you_mean, nearest, quoted};
use toolbind::{Cancellation, Host, Registry};

use crate::args::Serve;
use crate::output::{Failure, diagnose, note};

/// How long listings wait for servers without a lock. A slower one is announced when it is ready.
const START_WAIT: Duration = Duration::from_secs(10);

fn secret(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub(crate) fn run(
    options: &Serve,
    host: &Host,
    sources: &Sources,
    runtime: &Runtime,
) -> Result<(), Failure> {
    refuse_loops(host, sources, options.http)?;
    let (registry, skills) = (host.registry(), host.skills()?);
    skills.diagnostics().iter().for_each(diagnose);
    let mut server = Server::new(registry.clone()).skills(skills);
    if let Some(only) = options.server.clone() {
        let catalog = registry.catalog();
        let names = catalog.servers().map(|server| &*server.name);
        if catalog.server(&only).is_none() {
            return Err(format!(
                "no server is called {}{}",
                quoted(&only),
                did_you_mean(&nearest(&only, names))
            )
            .into());
        }
        // Taking the others out of the registry also keeps the broker from them.
        for other in names.filter(|name| *name != only) {
            host.bridge().remove(other);
            registry.remove_server(other);
        }
        let version = registry
            .plugins()
            .iter()
            .find(|plugin| plugin.server == only)
            .map_or(env!("CARGO_PKG_VERSION"), |it| it.version);
        server = server
            .identity(&only, version)
            .naming(move |tool| (tool.server == only).then(|| tool.raw_name.clone()));
    }
    if options.broker {
        let budget = Budget::new(registry).ranked(0);
        server = server.listing(move || {
            let mut tools = budget.select("");
            tools.retain(|tool| tool.is_pinned());
            tools.into_iter().chain([budget.broker().into()]).collect()
        });
    }
    if let Some(key) = secret("TOOLBIND_SIGNING_KEY") {
        server = server.signing_key(key.as_bytes())?;
    }
    let ready = Cancellation::default();
    let server = server.list_after(ready.clone());
    let remotes = host.remotes().iter().filter(|_| options.server.is_none());
    let start = || {
        let (bridge, deadline) = (host.bridge().clone(), ready.clone());
        remotes
            .clone()
            .for_each(|remote| drop(runtime.spawn(remote.clone().watch(diagnose))));
        runtime.spawn(report_left_out(bridge.clone(), registry.clone()));
        if bridge.list().iter().all(|server| server.tools.is_some()) {
            return ready.cancel();
        }
        let ready = ready.clone();
        runtime.spawn(async move {
            bridge.discover().await.iter().for_each(diagnose);
            ready.cancel();
        });
        runtime.spawn(async move {
            tokio::time::sleep(START_WAIT).await;
            deadline.cancel();
        });
    };
    let Some(address) = options.http else {
        start();
        return Ok(server.run_stdio()?);
    };
    let mut http = server.http();
    http = secret("TOOLBIND_TOKEN")
        .iter()
        .fold(http, |http, token| http.token(token));
    http = options
        .allow_host
        .iter()
        .fold(http, |http, name| http.allow_host(name));
    http = options
        .allow_origin
        .iter()
        .fold(http, |http, origin| http.allow_origin(origin));
    match host.remotes() {
        [] => {}
        [remote] => {
            http = remotes
                .clone()
                .fold(http, |http, _| http.routes(remote.routes()))
        }
        _ => return Err(Failure::Usage("only one config may have `remotePlugins`")),
    }
    let listener = http.bind(address)?;
    start();
    note(format!(
        "listening on http://{}/mcp",
        listener.local_addr()?
    ));
    Ok(http.run(listener)?)
}

/// Says which tools are left out or held back. That can show at any time: a locked server starts
/// at its first call.
async fn report_left_out(bridge: Bridge, registry: Registry) {
    let mut reported = Vec::new();
    loop {
        let replaced = registry.catalog().replaced();
        let now: Vec<_> = bridge
            .list()
            .into_iter()
            .flat_map(|server| server.diagnostics)
            .collect();
        now.iter()
            .filter(|problem| !reported.contains(*problem))
            .for_each(diagnose);
        reported = now;
        replaced.await;
    }
}

/// A gateway that reached itself would start processes, or pass calls round, without end.
fn refuse_loops(
    host: &Host,
    sources: &Sources,
    address: Option<SocketAddr>,
) -> Result<(), Failure> {
    let served: Vec<_> = sources
        .configs
        .iter()
        .filter_map(|config| config.canonicalize().ok())
        .collect();
    let is_served = |path: &Path| path.canonicalize().is_ok_and(|real| served.contains(&real));
    let above = std::env::var_os(toolbind::bridge::GATEWAY_CHAIN).unwrap_or_default();
    if let Some(config) = std::env::split_paths(&above).find(|config| is_served(config)) {
        return Err(format!(
            "{} leads back to itself: a gateway above this one serves it already",
            config.display()
        )
        .into());
    }
    let is_self = |server: &ServerConfig| {
        let args: Vec<_> = toolbind::schema::list(&server.written, "args")
            .iter()
            .filter_map(|arg| arg.as_str())
            .collect();
        let restarts_us = args.contains(&"serve")
            && args
                .iter()
                .any(|arg| is_served(Path::new(arg.trim_start_matches("--config="))));
        let url = server.written["url"]
            .as_str()
            .unwrap_or_default()
            .trim_end_matches('/');
        let names_us = |own: SocketAddr| {
            ["localhost", "127.0.0.1", "[::1]", &own.ip().to_string()]
                .iter()
                .any(|name| url == format!("http://{name}:{}/mcp", own.port()))
        };
        restarts_us || address.is_some_and(names_us)
    };
    match host
        .plan()
        .servers
        .iter()
        .find(|(server, admission)| *admission == Admission::Admitted && is_self(server))
    {
        Some((server, _)) => Err(format!(
            "{} leads back to itself through the server {}; remove or disable that entry",
            server.file.display(),
            quoted(&server.name)
        )
        .into()),
        None => Ok(()),
    }
}
