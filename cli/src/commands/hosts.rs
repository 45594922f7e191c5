//! `import`, `install` and `uninstall`.

use std::path::{Path, PathBuf};

use toolbind::host::{Admission, HostError, Plan, Purpose, Sources};
use toolbind::text::{one_line, quoted_list};
use toolbind::{Builder, Effect};
use toolbind_host::{Installation, Report};
use toolbind_reference::AgentHost;
use toolbind_reference::hosts::HOSTS;

use crate::args::{AskedBy, Install};
use crate::failure::Failure;
use crate::terminal::{Output, diagnose, note, print, print_json};

pub(super) fn import(
    hosts: &[&'static AgentHost],
    is_dry_run: bool,
    sources: &Sources,
    output: Output,
) -> Result<(), Failure> {
    if !sources.configs.is_empty() {
        return Err(Failure::Usage(
            "`import` writes to your config and the project's, and takes no `--config`",
        ));
    }
    let hosts = if hosts.is_empty() { &HOSTS } else { hosts };
    let (report, errors) = toolbind_host::import(hosts, sources, is_dry_run)?;
    show(&report, is_dry_run, output)?;
    if !errors.is_empty() {
        for error in errors {
            diagnose(&error.into());
        }
        return Err(Failure::Reported);
    }
    if report.changes.is_empty() {
        note("there is nothing new to import");
    } else if !is_dry_run {
        note("Next, `toolbind install HOST` puts these servers behind toolbind in that host.");
    }
    Ok(())
}

pub(super) fn install(
    options: &Install,
    plugins: Builder,
    mut sources: Sources,
    output: Output,
) -> Result<(), Failure> {
    let host = options.host;
    // The host would ask about the broker, and we about its target. Only one of us should.
    let asked_by = options
        .approval
        .or(match (options.broker, host.takes_questions) {
            (false, _) => None,
            (true, true) => Some(AskedBy::Toolbind),
            (true, false) => Some(AskedBy::Host),
        });
    if asked_by == Some(AskedBy::Toolbind) && !host.takes_questions {
        let message = format!("{} cannot put toolbind's questions to you", host.title);
        return Err(Failure::Message(message));
    }
    sources.purpose = Purpose::Installed;
    let registry = plugins.build().map_err(HostError::from)?;
    let plan = Plan::read(&sources, &registry)?;
    let installation = Installation {
        host,
        name: options.known_as.clone(),
        program: text_of(&std::env::current_exe()?)?,
        args: serve_args(options, asked_by, &sources)?,
        has_broker: options.broker,
        host_asks: asked_by.map(|it| it == AskedBy::Host),
    };
    let mut report = toolbind_host::install(&installation, &plan, &sources, options.dry_run)?;

    let waiting = Vec::from_iter(
        plan.servers_that_are(Admission::Unapproved)
            .map(|it| &it.name),
    );
    if !waiting.is_empty() {
        report.warnings.push(format!(
            "the project's servers are off until you run `toolbind plugin approve` for each: {}",
            quoted_list(waiting)
        ));
    }
    report
        .warnings
        .extend(doubts_about_approval(options, asked_by, &plan));
    show(&report, options.dry_run, output)?;
    if !options.dry_run {
        note(format!(
            "Restart {}. After `toolbind lock`, it need not wait for the servers to start.\n\
             Run `import` and this again when you add or remove a server, and in each project \
             that has its own.",
            host.title
        ));
    }
    Ok(())
}

/// Where the host would not ask what the user expects.
fn doubts_about_approval(options: &Install, asked_by: Option<AskedBy>, plan: &Plan) -> Vec<String> {
    let title = options.host.title;
    let mut doubts = Vec::new();
    if options.broker && asked_by == Some(AskedBy::Host) {
        doubts.push(format!(
            "{title} asks about the broker, not about the tool, so an \"always\" there covers \
             every tool that has no `ask` or `deny` rule"
        ));
    }
    let mut rules = plan.configs.iter().flat_map(|config| &config.rules);
    let is_answered = options.host.takes_questions || (asked_by.is_some() && !options.broker);
    if !is_answered && rules.any(|it| it.effect == Effect::Ask) {
        doubts.push(format!(
            "{title} cannot put toolbind's questions to you, so the calls that an `ask` rule \
             covers are refused; install with `--approval host` and no `--broker` to have it ask"
        ));
    }
    doubts
}

fn serve_args(
    options: &Install,
    asked_by: Option<AskedBy>,
    sources: &Sources,
) -> Result<Vec<String>, Failure> {
    let mut args = Vec::from(["serve", "--installed", "--as", &options.known_as].map(String::from));
    if options.broker {
        args.push("--broker".into());
    }
    match asked_by {
        Some(AskedBy::Host) => args.extend(["--approval".into(), "host".into()]),
        Some(AskedBy::Toolbind) => args.extend(["--approval".into(), "toolbind".into()]),
        None => {}
    }
    let named: [(_, &[PathBuf]); 3] = [
        ("--config", &sources.configs),
        ("--plugin-dir", &sources.plugin_dirs),
        ("--skills", &sources.skills),
    ];
    for (option, paths) in named {
        for path in paths {
            if !path.exists() {
                return Err(Failure::Message(format!("there is no {}", path.display())));
            }
            // The host starts us in any folder.
            args.extend([option.into(), text_of(&std::path::absolute(path)?)?]);
        }
    }
    Ok(args)
}

fn text_of(path: &Path) -> Result<String, Failure> {
    let not_text = || {
        Failure::Message(format!(
            "{} is not UTF-8, so no config can name it",
            path.display()
        ))
    };
    path.to_str().map(Into::into).ok_or_else(not_text)
}

pub(super) fn uninstall(
    host: &AgentHost,
    is_dry_run: bool,
    sources: &Sources,
    output: Output,
) -> Result<(), Failure> {
    let report = toolbind_host::uninstall(host, sources, is_dry_run)?;
    show(&report, is_dry_run, output)?;
    if report.changes.is_empty() {
        note(format!("`install` has changed nothing in {}", host.title));
    } else if !is_dry_run {
        note("Skills that you have exported stay, and still name toolbind's tools.");
    }
    Ok(())
}

fn show(report: &Report, is_dry_run: bool, output: Output) -> Result<(), Failure> {
    if output == Output::Json {
        return print_json(report);
    }
    let start = if is_dry_run { "would " } else { "" };
    let lines = report
        .changes
        .iter()
        .map(|it| format!("{start}{}\n", one_line(it)));
    print(&lines.collect::<String>())?;
    for warning in &report.warnings {
        note(format!("warning: {}", one_line(warning)));
    }
    Ok(())
}
