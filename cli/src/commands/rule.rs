//! `rule allow`, `ask` and `deny`.

use toolbind::host::Sources;
use toolbind::{Builder, Effect, Host, Rule};

use super::edited_config::file_to_edit;
use crate::args::NewRule;
use crate::failure::Failure;
use crate::terminal::{diagnose_all, note};

pub(super) fn run(new: &NewRule, plugins: Builder, sources: Sources) -> Result<(), Failure> {
    let rule = Rule::new(new.effect, new.rule.trim());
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
