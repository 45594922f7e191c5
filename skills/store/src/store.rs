//! The store: which skills there are, and how one is prepared for a model.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use toolbind_registry::text::{did_you_mean, nearest, quoted, quoted_list};
use toolbind_registry::{Diagnostic, McpBinding, Registry};

use crate::arguments::{MAX_FILLED_BYTES, fill};
use crate::section::{NameOf, Section, authored};
use crate::skill::Bundle;
use crate::{Arguments, Embedded, Grant, Scope, Skill};

type Chooser = Box<dyn Fn(&Skill) -> Vec<McpBinding> + Send + Sync>;

/// Why a skill, or one of its files, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkillError(pub(crate) String);

impl fmt::Display for SkillError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SkillError {}

/// A skill with its bindings, ready for a model. It displays as its body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PreparedSkill<'a> {
    /// The skill as written.
    pub skill: &'a Skill,
    /// The author's text, then the bindings section.
    pub body: String,
    /// The tools in that section.
    pub bindings: Vec<McpBinding>,
}

/// Preparing a prepared skill starts from the author's text again, so nothing is appended twice.
impl AsRef<Skill> for PreparedSkill<'_> {
    fn as_ref(&self) -> &Skill {
        self.skill
    }
}

impl fmt::Display for PreparedSkill<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.body)
    }
}

/// The skills of a program, bound to its registry.
pub struct SkillStore {
    pub(crate) registry: Registry,
    skills: BTreeMap<String, Skill>,
    pub(crate) shadowed: Vec<Skill>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    variables: BTreeMap<String, String>,
    chooser: Option<Chooser>,
    /// The real paths of the folders and files that were loaded.
    #[cfg(feature = "folders")]
    pub(crate) visited: std::collections::HashSet<std::ffi::OsString>,
}

impl SkillStore {
    /// Makes a store with the skills that the registry's plugins embed.
    pub fn new(registry: &Registry) -> Self {
        let mut store = Self::empty(registry);
        let is_chosen = |entry: &&Embedded| {
            registry
                .plugins()
                .iter()
                .any(|plugin| plugin.is(entry.plugin))
        };
        let mut entries: Vec<_> = inventory::iter::<Embedded>().filter(is_chosen).collect();
        entries.sort_by_key(|entry| (entry.plugin.server, entry.path));
        for entry in entries {
            store.insert(Skill::embedded(entry));
        }
        store
    }

    /// Makes a store without the embedded skills.
    pub fn empty(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            skills: BTreeMap::new(),
            shadowed: Vec::new(),
            diagnostics: Vec::new(),
            variables: BTreeMap::new(),
            chooser: None,
            #[cfg(feature = "folders")]
            visited: Default::default(),
        }
    }

    pub(crate) fn insert(&mut self, mut skill: Skill) {
        let Some(present) = self.skills.get_mut(&skill.name) else {
            self.skills.insert(skill.name.clone(), skill);
            return;
        };
        if skill.scope < present.scope {
            std::mem::swap(present, &mut skill);
        }
        let winner = present
            .package()
            .map(|package| format!(" of {}", quoted(package)))
            .unwrap_or_default();
        let message = format!(
            "the skill {} is shadowed by {}{winner}",
            quoted(&skill.name),
            present.path.display()
        );
        self.diagnostics
            .push(skill.at_key("name", Diagnostic::warning("shadowed-skill", message)));
        self.shadowed.push(skill);
    }

    /// The skills, sorted by name.
    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.skills.values()
    }

    /// What went wrong while loading. [`check`](Self::check) includes these.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Finds a skill by its name or, where that is unique, by `package:name` or its folder's name.
    pub fn get(&self, name: &str) -> Result<&Skill, SkillError> {
        if let Some(skill) = self.skills.get(name) {
            return Ok(skill);
        }
        let is_packaged = |skill: &&Skill| {
            name.split_once(':') == skill.package().zip(Some(&*skill.name)) && name.contains(':')
        };
        let is_short = |skill: &&Skill| {
            skill.folder_name() == name || skill.field("name").as_deref() == Some(name)
        };
        let packaged = self.skills().chain(&self.shadowed).filter(is_packaged);
        match packaged
            .chain(self.skills().filter(is_short))
            .collect::<Vec<_>>()[..]
        {
            [skill] => Ok(skill),
            [] => {
                let near = nearest(name, self.skills.keys().map(String::as_str));
                Err(SkillError(format!(
                    "unknown skill {}{}",
                    quoted(name),
                    did_you_mean(&near)
                )))
            }
            ref several => {
                let names = quoted_list(several.iter().map(|skill| skill.name()));
                Err(SkillError(format!(
                    "{} is ambiguous; use one of {names}",
                    quoted(name)
                )))
            }
        }
    }

    /// Lets the `allowed-tools` of those project skills count for which `is_approved` holds.
    pub fn approve(&mut self, is_approved: impl Fn(&Skill) -> bool) {
        for skill in self
            .skills
            .values_mut()
            .filter(|skill| skill.scope == Scope::Project)
        {
            skill.is_approved = is_approved(skill);
        }
    }

    /// Sets a `${VARIABLE}` for skills, such as `CLAUDE_PROJECT_DIR` or `CLAUDE_SESSION_ID`.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    /// Replaces the choice of tools in the section. By default it has those that the skill
    /// names and those of its package.
    pub fn configure_tool_bindings(
        &mut self,
        choose: impl Fn(&Skill) -> Vec<McpBinding> + Send + Sync + 'static,
    ) {
        self.chooser = Some(Box::new(choose));
    }

    /// Appends the bindings section to the author's text. It fails if `requires` is not met.
    pub fn prepare<'a>(
        &self,
        skill: &'a impl AsRef<Skill>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.prepare_as(skill.as_ref(), |binding| {
            Some(binding.callable_name.clone())
        })
    }

    /// Like [`prepare`](Self::prepare), for a host that lists tools under other names.
    /// `naming` gives `None` for a tool that it does not offer.
    pub fn prepare_as<'a>(
        &self,
        skill: &'a Skill,
        naming: impl Fn(&McpBinding) -> Option<String>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.finish(skill, authored(skill.body()).into(), &naming)
    }

    /// Fills in path variables and, if there are any, arguments; then prepares the skill.
    /// Commands written in a skill are never run.
    pub fn invoke<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.invoke_as(skill, arguments, |binding| {
            Some(binding.callable_name.clone())
        })
    }

    /// Like [`invoke`](Self::invoke), with the names of [`prepare_as`](Self::prepare_as).
    pub fn invoke_as<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
        naming: impl Fn(&McpBinding) -> Option<String>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        let body = fill(
            authored(skill.body()),
            arguments,
            &skill.argument_names(),
            |name| self.variable(skill, name),
        );
        if body.len() > MAX_FILLED_BYTES {
            let name = quoted(&skill.name);
            return Err(SkillError(format!(
                "with these arguments the skill {name} is over the limit of 16 MiB"
            )));
        }
        self.finish(skill, body, &naming)
    }

    fn finish<'a>(
        &self,
        skill: &'a Skill,
        mut body: String,
        naming: NameOf,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        let catalog = self.registry.catalog();
        let unmet = quoted_list(skill.unmet(&catalog));
        if !unmet.is_empty() {
            return Err(SkillError(format!(
                "the skill {} is blocked: it requires {unmet}, which is not available",
                quoted(&skill.name)
            )));
        }
        let chosen = self.chooser.as_ref().map(|choose| choose(skill));
        let bindings = Section::new(skill, &catalog, chosen, naming).append_to(&mut body);
        Ok(PreparedSkill {
            skill,
            body,
            bindings,
        })
    }

    fn variable(&self, skill: &Skill, name: &str) -> Option<String> {
        match (name, &skill.bundle) {
            ("CLAUDE_SKILL_DIR", Bundle::Folder(folder)) => Some(folder.to_string_lossy().into()),
            _ => skill
                .variables
                .get(name)
                .or(self.variables.get(name))
                .cloned(),
        }
    }

    /// Resolves the skill's `allowed-tools`.
    pub fn grant(&self, skill: &Skill) -> Grant {
        let mut grant = skill.grant(&self.registry.catalog());
        for entry in &mut grant.host_entries {
            *entry = fill(entry, None, &[], |name| self.variable(skill, name));
        }
        grant
    }

    /// The servers that a skill needs and whose tools are not known yet.
    pub fn unlisted_servers(&self, skill: &Skill) -> BTreeSet<String> {
        let catalog = self.registry.catalog();
        let readings = skill
            .references()
            .words
            .iter()
            .flat_map(|word| catalog.readings(&word.text));
        let own = catalog
            .servers()
            .filter(|server| server.package.is_some() && server.package == skill.package);
        let servers = readings
            .map(|reading| reading.server)
            .chain(own)
            .filter(|server| !server.is_listed());
        servers.map(|server| server.name.clone()).collect()
    }
}
