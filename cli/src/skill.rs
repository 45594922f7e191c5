//! `skill list`, `show` and `approve`.

use serde_json::{Value, json};
use toolbind::Host;
use toolbind::host::Sources;
use toolbind::skills::{Arguments, Scope, Skill};
use toolbind::text::{quoted, quoted_list};

use crate::args::SkillCommand;
use crate::output::{Failure, Output, diagnose, note, summary};
use crate::terminal::with_progress;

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

fn source(skill: &Skill) -> &str {
    skill.package().unwrap_or(match skill.scope() {
        Scope::Project if !skill.is_approved() && !skill.allowed_tools().is_empty() => {
            "project, not approved"
        }
        Scope::Project => "project",
        Scope::User => "home",
        _ => "--skills",
    })
}

pub(crate) async fn run(
    command: SkillCommand,
    host: &Host,
    sources: &Sources,
    output: Output,
) -> Result<(), Failure> {
    // Going on could show another skill of the same name.
    if let Some(root) = sources.skills.iter().find(|root| !root.exists()) {
        return Err(format!("there is no skills folder {}", root.display()).into());
    }
    let store = host.skills()?;
    // A skill that is not found may be one that did not load.
    let get = |name| {
        store.get(name).inspect_err(|_| {
            store
                .diagnostics()
                .iter()
                .filter(|it| it.is_error())
                .for_each(diagnose)
        })
    };
    match &command {
        SkillCommand::List => {
            store.diagnostics().iter().for_each(diagnose);
            if output.json {
                return output.value(&store.skills().map(record).collect::<Value>());
            }
            let row = |skill: &Skill| {
                [
                    skill.name().into(),
                    source(skill).into(),
                    summary(skill.description()),
                ]
            };
            output.table(["SKILL", "FROM", "DESCRIPTION"], store.skills().map(row))
        }
        SkillCommand::Show { name, arguments } => {
            let skill = get(name)?;
            let path = skill.path().to_string_lossy();
            let concerns = |it: &&toolbind::Diagnostic| {
                it.file.as_deref() == Some(skill.path()) || it.message.contains(&*path)
            };
            store
                .diagnostics()
                .iter()
                .filter(concerns)
                .for_each(diagnose);
            let needed = store.unlisted_servers(skill);
            crate::tool::warn_of(
                host,
                with_progress(
                    host,
                    host.bridge()
                        .connect_where(|server| needed.contains(&server.name)),
                )
                .await,
            );
            let arguments = (!arguments.is_empty()).then(|| Arguments::from(arguments.clone()));
            let prepared = store.invoke(skill, arguments.as_ref())?;
            if !output.json {
                return output.text(&prepared.body);
            }
            let (mut record, grant) = (record(skill), store.grant(skill));
            record["grant"] = json!({"tools": grant.tools, "host_entries": grant.host_entries});
            record["frontmatter"] = json!(skill.frontmatter());
            (record["body"], record["bindings"]) = (json!(prepared.body), json!(prepared.bindings));
            output.value(&record)
        }
        SkillCommand::Approve { name } => {
            let skill = get(name)?;
            if skill.scope() != Scope::Project {
                note(format!(
                    "the skill {} is not the project's, so it needs no approval",
                    quoted(skill.name())
                ));
                return Ok(());
            }
            host.approve_skill(skill)?;
            let entries =
                Some(quoted_list(skill.allowed_tools())).filter(|entries| !entries.is_empty());
            let (name, path) = (
                quoted(skill.name()),
                quoted(&skill.path().to_string_lossy()),
            );
            output.text(&format!(
                "Approved {name} as it is now in {path}. It grants: {}\n",
                entries.as_deref().unwrap_or("nothing")
            ))
        }
    }
}
