//! `skill list`, `show`, `export` and `approve`.

use serde_json::{Value, json};
use toolbind::skills::{Arguments, Scope, Skill};
use toolbind::text::{quoted, quoted_list};
use toolbind::{Diagnostic, Host, SkillStore};

use super::export;
use super::left_out::warn_of_left_out;
use crate::args::SkillCommand;
use crate::failure::Failure;
use crate::terminal::{
    Output, diagnose_all, note, print, print_json, print_table, summary, with_progress,
};

pub(super) async fn run(command: SkillCommand, host: &Host, output: Output) -> Result<(), Failure> {
    // Going on could show another skill of the same name.
    if let Some(root) = host.sources().skills.iter().find(|root| !root.exists()) {
        let message = format!("there is no skills folder {}", root.display());
        return Err(Failure::Message(message));
    }
    let mut store = host.skills()?;
    let may_be_of_server = match &command {
        SkillCommand::List => true,
        SkillCommand::Export(options) => options.names.iter().any(|it| store.get(it).is_err()),
        SkillCommand::Show { name, .. } => store.get(name).is_err(),
        SkillCommand::Approve { .. } => false,
    };
    if may_be_of_server {
        warn_of_left_out(
            host,
            with_progress(host, host.bridge().discover_skills()).await,
        );
        if store.is_outdated() {
            store = host.skills()?;
        }
    }
    match command {
        SkillCommand::List => list(&store, output),
        SkillCommand::Show { name, arguments } => {
            let skill = find(&store, &name)?;
            start_its_servers(host, &store, skill).await;
            show(&store, skill, arguments, output)
        }
        SkillCommand::Export(options) => {
            let skills: Result<Vec<_>, _> =
                options.names.iter().map(|it| find(&store, it)).collect();
            let skills = skills?;
            // A copy lasts, so even its bare names must meet every tool.
            warn_of_left_out(host, with_progress(host, host.bridge().discover()).await);
            export::run(&options, host, &store, &skills)
        }
        SkillCommand::Approve { name } => approve(host, find(&store, &name)?),
    }
}

fn find<'a>(store: &'a SkillStore, name: &str) -> Result<&'a Skill, Failure> {
    match store.get(name) {
        Ok(skill) => Ok(skill),
        Err(error) => {
            // It may be one that did not load.
            diagnose_all(store.diagnostics().iter().filter(|it| it.is_error()));
            Err(Failure::message(error))
        }
    }
}

fn list(store: &SkillStore, output: Output) -> Result<(), Failure> {
    diagnose_all(store.diagnostics());
    if output == Output::Json {
        return print_json(&store.skills().map(record).collect::<Value>());
    }
    let rows = store.skills().map(|skill| {
        let description = summary(skill.description());
        [skill.name().into(), source(skill).into(), description]
    });
    print_table(["SKILL", "FROM", "DESCRIPTION"], rows)
}

fn source(skill: &Skill) -> &str {
    if let Some(package) = skill.package() {
        return package;
    }
    let needs_approval = !skill.is_approved() && !skill.allowed_tools().is_empty();
    match skill.scope() {
        Scope::Project if needs_approval => "project, not approved",
        Scope::Project => "project",
        Scope::User => "home",
        _ => "--skills",
    }
}

fn record(skill: &Skill) -> Value {
    json!({
        "name": skill.name(),
        "description": skill.description(),
        "path": skill.path().to_string_lossy(),
        "package": skill.package(),
        "allowed_tools": skill.allowed_tools(),
        "approved": skill.is_approved(),
    })
}

/// Also reports what is wrong with the skill, and with those servers.
async fn start_its_servers(host: &Host, store: &SkillStore, skill: &Skill) {
    diagnose_all(store.diagnostics().iter().filter(|it| concerns(it, skill)));
    let needed = store.unlisted_servers(skill);
    let starting = host.bridge().connect_where(|it| needed.contains(&it.name));
    warn_of_left_out(host, with_progress(host, starting).await);
}

fn concerns(diagnostic: &Diagnostic, skill: &Skill) -> bool {
    let path = skill.path();
    diagnostic.file.as_deref() == Some(path)
        || diagnostic.message.contains(path.to_string_lossy().as_ref())
}

fn show(
    store: &SkillStore,
    skill: &Skill,
    arguments: Vec<String>,
    output: Output,
) -> Result<(), Failure> {
    let arguments = (!arguments.is_empty()).then(|| Arguments::from(arguments));
    let prepared = store.invoke(skill, arguments.as_ref());
    let prepared = prepared.map_err(Failure::message)?;
    if output == Output::Text {
        return print(&prepared.body);
    }
    let grant = store.grant(skill);
    let mut record = record(skill);
    record["grant"] = json!({"tools": grant.tools, "host_entries": grant.host_entries});
    record["frontmatter"] = json!(skill.frontmatter());
    record["body"] = json!(prepared.body);
    record["bindings"] = json!(prepared.bindings);
    print_json(&record)
}

fn approve(host: &Host, skill: &Skill) -> Result<(), Failure> {
    let name = quoted(skill.name());
    if skill.scope() != Scope::Project {
        note(format!(
            "the skill {name} is not the project's, so it needs no approval"
        ));
        return Ok(());
    }
    host.approve_skill(skill)?;
    let path = quoted(&skill.path().to_string_lossy());
    let granted = if skill.allowed_tools().is_empty() {
        "nothing".into()
    } else {
        quoted_list(skill.allowed_tools())
    };
    print(&format!(
        "Approved {name} as it is now in {path}. It grants: {granted}\n"
    ))
}
