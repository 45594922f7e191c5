//! Finds what would go wrong when the skills are used. It starts no server.

mod references;
pub(crate) mod spec;
mod suggestions;

use toolbind_reference::is_explicit;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic, Plugin};
use toolbind_skill_file::MAX_FILES;

use self::references::ReferenceCheck;
use crate::positions::{Role, positions};
use crate::section_text::HEADING;
use crate::skill::Skill;
use crate::store::SkillStore;

impl SkillStore {
    /// Reports loading problems, references that do not resolve, departures
    /// from the Agent Skills spec, rules that match no tool, and plugins that
    /// are linked but not listed.
    pub fn check(&self) -> Vec<Diagnostic> {
        let catalog = self.registry.catalog();
        let mut found = self.diagnostics.clone();
        let mut references = ReferenceCheck::new(&catalog);
        // No user can mend an outside server's skill.
        let skills = self.skills().chain(&self.shadowed);
        for skill in skills.filter(|skill| skill.server().is_none()) {
            references.check(skill);
            found.extend(spec::departures(skill));
            found.extend(conditional_grant(skill));
            found.extend(stale_section(skill));
            found.extend(unclear_argument(skill));
            found.extend(too_many_files(skill));
        }
        found.extend(references.finish());
        found.extend(catalog.idle_rules());
        found.extend(
            self.registry
                .linked()
                .unlisted()
                .into_iter()
                .map(unlisted_plugin),
        );
        found.sort_by(|a, b| (&a.file, a.line, &a.message).cmp(&(&b.file, b.line, &b.message)));
        found
    }
}

fn conditional_grant(skill: &Skill) -> Option<Diagnostic> {
    let entries = skill.allowed_tools();
    let entry = entries
        .iter()
        .find(|entry| is_explicit(entry) && entry.contains('('))?;
    let message = format!(
        "{} grants nothing: a grant takes no condition",
        quoted(entry)
    );
    Some(skill.at_key(
        "allowed-tools",
        Diagnostic::warning(Code::IdleGrant, message),
    ))
}

fn stale_section(skill: &Skill) -> Option<Diagnostic> {
    let start = 1 + skill.source().find(&format!("\n{HEADING}"))?;
    let message = "the text has a bindings section of its own; remove it";
    let warning = Diagnostic::warning(Code::StaleBindings, message).in_file(skill.path());
    Some(warning.at(skill.source(), start..start + HEADING.len()))
}

/// Only the first, since one cure serves them all.
fn unclear_argument(skill: &Skill) -> Option<Diagnostic> {
    let body = skill.body();
    let all = positions(body, skill.takes_arguments());
    let is_escaped = |offset: usize| body[..offset].ends_with('\\');
    let first = all
        .iter()
        .find(|it| it.role == Role::Unclear && !is_escaped(it.offset))?;
    let number = first.number;
    let message = format!(
        "`${number}` is left as it is, since it may be code or an amount; \
         write `$ARGUMENTS[{number}]` for an argument, and else `\\${number}`"
    );
    let start = skill.source().len() - body.len() + first.offset;
    let warning = Diagnostic::warning(Code::UnclearArgument, message).in_file(skill.path());
    Some(warning.at(skill.source(), start..start + 2))
}

fn too_many_files(skill: &Skill) -> Option<Diagnostic> {
    if skill.bundle.paths().len() <= MAX_FILES {
        return None;
    }
    let message =
        format!("only the first {MAX_FILES} bundled files are listed, searched and served");
    Some(Diagnostic::warning(Code::SkillLimit, message).in_file(skill.path()))
}

fn unlisted_plugin(plugin: &Plugin) -> Diagnostic {
    let message = format!(
        "the plugin `{}` is linked but not in `link![…]`, so its server `{}` is off",
        plugin.crate_name, plugin.server
    );
    Diagnostic::warning(Code::UnlistedPlugin, message)
}
