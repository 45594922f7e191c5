//! The `toolbind` commands, over any plugins.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     toolbind_cli::main(toolbind::link![/* your plugin crates */])
//! }
//! ```

mod aim;
mod args;
mod check;
mod output;
mod plugin_edit;
mod plugin_list;
mod serve;
mod skill;
mod terminal;
mod tool;

use std::process::ExitCode;

use toolbind::host::{Purpose, Sources};
use toolbind::{Builder, Host};

use crate::aim::Aim;
use crate::args::{Command, PluginCommand};
use crate::output::{Failure, Output};

/// Runs the command on the command line. `plugins` is a `link![…]` list, or a `Registry::builder`
/// with state. The exit code is 0 for success, 1 for a failure and 2 for wrong usage.
pub fn main(plugins: impl Into<Builder>) -> ExitCode {
    match run(plugins.into()) {
        Ok(()) | Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

fn run(plugins: Builder) -> Result<(), Failure> {
    let (command, shared) = args::parse();
    let output = Output { json: shared.json };
    let mut sources = Sources::standard()?;
    (sources.configs, sources.plugin_dirs, sources.skills) =
        (shared.configs, shared.plugin_dirs, shared.skills);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let mut aim = Aim::default();
    match &command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            // A program that embeds these commands has a name of its own.
            let program = std::env::current_exe()?;
            let name = program.file_stem().unwrap_or_default().to_string_lossy();
            clap_complete::generate(*shell, &mut args::command(), name, &mut script);
            return output.text(&String::from_utf8_lossy(&script));
        }
        Command::Plugin(PluginCommand::Edit(edit)) => {
            return plugin_edit::run(edit, plugins, &sources);
        }
        Command::Check { paths, .. } => aim = Aim::at(paths, &mut sources),
        Command::Serve(_) => sources.purpose = Purpose::Serve,
        _ => {}
    }
    let host = match (
        runtime.block_on(async { Host::load(plugins, sources.clone()) }),
        &command,
    ) {
        (Err(problem), Command::Check { .. }) => return check::report(&[problem], output),
        (host, _) => host?,
    };
    if !matches!(command, Command::Check { .. }) {
        host.plan().diagnostics.iter().for_each(output::diagnose);
    }
    let outcome = match command {
        Command::Tool(command) => runtime.block_on(tool::run(command, &host, output)),
        Command::Skill(command) => runtime.block_on(skill::run(command, &host, &sources, output)),
        Command::Check { connect, .. } => {
            runtime.block_on(check::run(&host, &aim, connect, output))
        }
        Command::Lock { check } => runtime.block_on(check::lock(&host, check, output)),
        Command::Plugin(PluginCommand::List { connect }) => {
            runtime.block_on(plugin_list::run(&host, connect, output))
        }
        Command::Plugin(PluginCommand::Login { name }) => {
            runtime.block_on(plugin_edit::login(&host, &name))
        }
        Command::Serve(options) => serve::run(&options, &host, &sources, &runtime),
        Command::Completions { .. } | Command::Plugin(PluginCommand::Edit(_)) => {
            unreachable!("these need no host")
        }
    };
    runtime.block_on(host.bridge().shutdown());
    runtime.shutdown_background();
    outcome
}
