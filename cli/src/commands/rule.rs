//! `rule`: adds, removes and lists the rules of configs.

use serde_json::json;
use toolbind::host::{HostError, Plan, Sources};
use toolbind::{Builder, Effect, Host, Rule};
use toolbind_host::ConfigFile;

use super::edited_config::file_to_edit;
use crate::args::{PlacedRule, RuleCommand};
use crate::failure::Failure;
use crate::terminal::{Output, diagnose_all, note, print_json, print_table};

pub(super) fn run(
    command: &RuleCommand,
    plugins: Builder,
    sources: Sources,
    output: Output,
) -> Result<(), Failure> {
    match command {
        RuleCommand::Allow(rule) => add(Effect::Allow, rule, plugins, sources),
        RuleCommand::Ask(rule) => add(Effect::Ask, rule, plugins, sources),
        RuleCommand::Deny(rule) => add(Effect::Deny, rule, plugins, sources),
        RuleCommand::Remove { effect, rule } => remove(*effect, rule, &sources),
        RuleCommand::List => list(plugins, &sources, output),
    }
}

fn list(plugins: Builder, sources: &Sources, output: Output) -> Result<(), Failure> {
    let plan = Plan::read(sources, &plugins.build().map_err(HostError::from)?)?;
    let rules = plan
        .configs
        .iter()
        .flat_map(|config| config.rules.iter().map(move |it| (config, it)));
    if output == Output::Json {
        let records = rules.map(|(config, rule)| {
            json!({
                "effect": rule.effect.name(),
                "rule": rule.pattern,
                "file": config.path.to_string_lossy(),
                "section": config.section.as_ref().map(|it| it.to_string_lossy()),
            })
        });
        return print_json(&Vec::from_iter(records));
    }
    let rows = rules.map(|(config, rule)| {
        let file = ConfigFile {
            path: config.path.clone(),
            section: config.section.clone(),
        };
        [
            rule.effect.to_string(),
            rule.pattern.clone(),
            file.to_string(),
        ]
    });
    print_table(["EFFECT", "RULE", "IN"], rows)
}

fn remove(effect: Effect, old: &PlacedRule, sources: &Sources) -> Result<(), Failure> {
    let file = file_to_edit(sources, old.place)?;
    file.remove_rule(effect, &old.rule)?;
    note(format!(
        "removed {} from {file}",
        Rule::new(effect, &old.rule)
    ));
    Ok(())
}

fn add(
    effect: Effect,
    new: &PlacedRule,
    plugins: Builder,
    sources: Sources,
) -> Result<(), Failure> {
    let rule = Rule::new(effect, new.rule.trim());
    if rule.pattern.is_empty() {
        return Err(Failure::Usage("the rule is empty"));
    }
    if rule.effect == Effect::Allow && new.place.project {
        return Err(Failure::Usage(
            "a project's rules can only tighten yours; use `--local` to allow it in this project",
        ));
    }
    let file = file_to_edit(&sources, new.place)?;
    if file.add_rule(rule.effect, &rule.pattern)? {
        note(format!("added {rule} to {file}"));
    } else {
        note(format!("{file} has {rule} already"));
    }
    // This starts no server, so it judges only by the tools that are known.
    let catalog = Host::load(plugins, sources)?.registry().catalog();
    let mut doubts = catalog.idle_rules();
    doubts.retain(|it| it.message.contains(&rule.to_string()));
    diagnose_all(&doubts);
    if let Ok(tool) = catalog.resolve(&rule.pattern) {
        let decision = catalog.decision(tool);
        if decision.effect > rule.effect {
            note(format!(
                "note: it has no effect, because of {}",
                decision.reason
            ));
        }
    }
    Ok(())
}
