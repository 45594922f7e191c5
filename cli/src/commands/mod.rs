//! One file for each command, and what each needs loaded.

mod check;
mod edited_config;
mod export;
mod hosts;
mod left_out;
mod lock;
mod log;
mod new;
mod plugin;
mod rule;
mod serve;
mod skill;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::runtime::Runtime;
use toolbind::host::{Purpose, Sources};
use toolbind::{Builder, Host};

use crate::args::{self, Command, GlobalOptions, PluginCommand, Serve};
use crate::call_log::CallLog;
use crate::failure::Failure;
use crate::terminal::{Output, diagnose_all, print, program_name};

const MAX_BLOCKING_THREADS: usize = 1024;

pub(crate) fn run(
    command: Command,
    global: GlobalOptions,
    plugins: Builder,
) -> Result<(), Failure> {
    let output = if global.json {
        Output::Json
    } else {
        Output::Text
    };
    let mut sources = Sources::standard()?;
    sources.configs = global.configs;
    sources.plugin_dirs = global.plugin_dirs;
    sources.skills = global.skills;
    match command {
        Command::Completions { shell } => print_completions(shell),
        Command::New { name, toolbind } => new::run(&name, toolbind.as_deref()),
        Command::Import { hosts, dry_run } => hosts::import(&hosts, dry_run, &sources, output),
        Command::Install(options) => hosts::install(&options, plugins, sources, output),
        Command::Uninstall { host, dry_run } => hosts::uninstall(host, dry_run, &sources, output),
        Command::Rule(rule) => rule::run(&rule, plugins, sources, output),
        Command::Log { follow, last } => log::run(&sources.folders, last, follow, output),
        Command::Plugin(PluginCommand::Edit(edit)) => plugin::edit(&edit, plugins, &sources),
        Command::Plugin(PluginCommand::List { connect }) => {
            with_host(plugins, sources, |host, runtime| {
                runtime.block_on(plugin::list(host, connect, output))
            })
        }
        Command::Plugin(PluginCommand::Login { name }) => {
            with_host(plugins, sources, |host, runtime| {
                runtime.block_on(plugin::login(host, &name))
            })
        }
        Command::Tool(command) => with_host(plugins, sources, |host, runtime| {
            runtime.block_on(tool::run(command, host, output))
        }),
        Command::Skill(command) => with_host(plugins, sources, |host, runtime| {
            runtime.block_on(skill::run(command, host, output))
        }),
        Command::Lock { check } => with_host(plugins, sources, |host, runtime| {
            runtime.block_on(lock::run(host, check, output))
        }),
        Command::Check { paths, connect } => run_check(&paths, connect, plugins, sources, output),
        Command::Serve(options) => run_server(&options, plugins, sources),
    }
}

fn run_check(
    paths: &[PathBuf],
    connect: bool,
    plugins: Builder,
    mut sources: Sources,
    output: Output,
) -> Result<(), Failure> {
    toolbind_host::point_check_at(paths, &mut sources);
    let outcome = with_host(plugins, sources, |host, runtime| {
        runtime.block_on(check::run(host, connect, output))
    });
    match outcome {
        // What keeps the host from loading is a finding like any other.
        Err(Failure::Diagnostic(problem)) => check::report(&[problem], output),
        outcome => outcome,
    }
}

fn run_server(options: &Serve, plugins: Builder, mut sources: Sources) -> Result<(), Failure> {
    sources.purpose = if options.installed {
        Purpose::Installed
    } else {
        Purpose::Serve
    };
    sources.address = options.http;
    sources.only_server.clone_from(&options.server);
    with_host(plugins, sources, |host, runtime| {
        serve::run(options, host, runtime)
    })
}

/// Loads a host, runs a command, and ends the servers that it started.
fn with_host(
    plugins: Builder,
    sources: Sources,
    command: impl FnOnce(&Arc<Host>, &Runtime) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers(&sources))
        // A sync tool that is served over HTTP has a thread of its own.
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let log = CallLog::new(&sources.folders);
    let plugins = plugins.observe({
        let log = log.clone();
        move |call| log.add(call)
    });
    // The servers run on the runtime in which their host is loaded.
    let host = Arc::new(runtime.block_on(async { Host::load(plugins, sources) })?);
    log.start(host.plan().call_logging());
    let outcome = match host.sources().purpose {
        Purpose::Agent => with_warnings(&host, || command(&host, &runtime)),
        // `check` has the warnings among its findings, and `serve` follows them.
        _ => command(&host, &runtime),
    };
    // A host may not wait for the servers to end.
    log.flush();
    runtime.block_on(host.bridge().shutdown());
    log.flush();
    runtime.shutdown_background();
    outcome
}

/// Over HTTP, the same threads serve the clients and talk to the outside servers.
fn workers(sources: &Sources) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    match sources.address {
        None => 1,
        Some(_) if sources.configs.is_empty() && sources.purpose == Purpose::Serve => cores,
        // The servers need a core too.
        Some(_) => (cores - 1).max(1),
    }
}

/// Whether a rule matches may show only when the command has started a server.
fn with_warnings<T>(host: &Host, command: impl FnOnce() -> T) -> T {
    let idle_rules = || host.registry().catalog().idle_rules();
    let at_start = idle_rules();
    diagnose_all(host.plan().diagnostics.iter().chain(&at_start));
    let first_catalog = host.registry().catalog();
    let outcome = command();
    if !Arc::ptr_eq(&first_catalog, &host.registry().catalog()) {
        diagnose_all(idle_rules().iter().filter(|it| !at_start.contains(it)));
    }
    outcome
}

fn print_completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut args::command(), program_name(), &mut script);
    print(&String::from_utf8_lossy(&script))
}
