//! The store: which skills there are, and how one is prepared for a model.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use toolbind_registry::outside::OfferedSkill;
use toolbind_registry::text::{nearest, quoted};
use toolbind_registry::{Code, Diagnostic, HostView, McpBinding, Registry, ToolNaming};

use crate::arguments::{Arguments, MAX_FILLED_BYTES, Places, fill};
use crate::bundle::Bundle;
use crate::error::SkillError;
use crate::grant::{Grant, grant, unmet_requirements};
use crate::positions::positions;
use crate::section::{Reader, Section};
use crate::section_text::without_section;
use crate::skill::{Embedded, Scope, Skill};

type ServersSkill = (String, Arc<OfferedSkill>);
type Chooser = Box<dyn Fn(&Skill) -> Vec<McpBinding> + Send + Sync>;

/// A model that is offered the registry's tools calls them by their callable names.
const CALLABLE_NAMES: &ToolNaming = &|binding| Some(binding.callable_name.clone());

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

/// Preparing a prepared skill starts from the author's text again, so nothing
/// is appended twice.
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
///
/// ```
/// use toolbind::{Registry, SkillStore, link};
///
/// let registry = Registry::new(link![wordcount, date])?;
/// let store = SkillStore::new(&registry);
/// let report = store.prepare(store.get("text-report")?)?;
/// assert!(report.body.contains("→ `mcp__wordcount__word_count`"));
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
pub struct SkillStore {
    pub(crate) registry: Registry,
    skills: BTreeMap<String, Skill>,
    /// The skills that lost their name to another.
    pub(crate) shadowed: Vec<Skill>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    variables: BTreeMap<String, String>,
    chooser: Option<Chooser>,
    /// The outside servers' skills when it was made, if it takes them.
    of_servers: Option<Vec<ServersSkill>>,
    /// The folders that `skill export` wrote, and that were met while loading.
    pub(crate) exported: Vec<PathBuf>,
    /// The real paths of the folders and files that were loaded, each with the
    /// plugins that it was loaded for.
    #[cfg(feature = "folders")]
    pub(crate) visited: std::collections::HashMap<std::ffi::OsString, Vec<String>>,
}

impl SkillStore {
    /// Makes a store with the skills that the registry's plugins embed, and
    /// those of its outside servers that have started.
    pub fn new(registry: &Registry) -> Self {
        let plugins = registry.plugins();
        let mut entries: Vec<_> = inventory::iter::<Embedded>()
            .filter(|entry| entry.plugin.is_among(&plugins))
            .collect();
        entries.sort_by_key(|entry| (entry.plugin.server, entry.path));
        let mut store = Self::empty(registry);
        for entry in entries {
            store.insert(Skill::embedded(entry));
        }
        let of_servers = skills_of_servers(registry);
        for (server, offered) in &of_servers {
            store.insert(Skill::of_server(server, offered));
        }
        store.of_servers = Some(of_servers);
        store
    }

    /// Whether a store that was made now would have other skills of outside servers.
    pub fn is_outdated(&self) -> bool {
        let taken = self.of_servers.as_ref();
        taken.is_some_and(|taken| *taken != skills_of_servers(&self.registry))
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
            of_servers: None,
            exported: Vec::new(),
            #[cfg(feature = "folders")]
            visited: Default::default(),
        }
    }

    pub(crate) fn insert(&mut self, skill: Skill) {
        let Some(winner) = self.skills.get_mut(&skill.name) else {
            self.skills.insert(skill.name.clone(), skill);
            return;
        };
        let loser = if skill.scope() < winner.scope() {
            std::mem::replace(winner, skill)
        } else {
            skill
        };
        let name = quoted(&loser.name);
        let mut message = format!(
            "the skill {name} is shadowed by {}",
            winner.path().display()
        );
        if let Some(package) = winner.package() {
            message += &format!(" of {}", quoted(package));
        }
        let warning = Diagnostic::warning(Code::ShadowedSkill, message);
        self.diagnostics.push(loser.at_key("name", warning));
        self.shadowed.push(loser);
    }

    /// The skills, sorted by name.
    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.skills.values()
    }

    /// What went wrong while loading. [`check`](Self::check) includes these.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The bound copies that were met while loading. They are not loaded themselves.
    #[doc(hidden)]
    pub fn exported_copies(&self) -> &[PathBuf] {
        &self.exported
    }

    /// Finds a skill by its name or, where that is unique, by `package:name`
    /// or its folder's name.
    pub fn get(&self, name: &str) -> Result<&Skill, SkillError> {
        if let Some(skill) = self.skills.get(name) {
            return Ok(skill);
        }
        let mut candidates = Vec::new();
        if let Some((package, short_name)) = name.split_once(':') {
            let all = self.skills().chain(&self.shadowed);
            candidates.extend(
                all.filter(|skill| skill.package() == Some(package) && skill.name == short_name),
            );
        }
        candidates.extend(self.skills().filter(|skill| {
            skill.folder_name() == name || skill.field("name").as_deref() == Some(name)
        }));
        // A server's skill must not make a name of the user's ambiguous.
        if candidates.iter().any(|skill| skill.server().is_none()) {
            candidates.retain(|skill| skill.server().is_none());
        }
        match candidates[..] {
            [skill] => Ok(skill),
            [] => {
                let near = nearest(name, self.skills().map(Skill::name));
                Err(SkillError::Unknown {
                    name: name.into(),
                    nearest: near.into_iter().map(Into::into).collect(),
                })
            }
            _ => Err(SkillError::Ambiguous {
                name: name.into(),
                candidates: candidates.iter().map(|skill| skill.name.clone()).collect(),
            }),
        }
    }

    /// Lets the `allowed-tools` count of each project skill for which
    /// `is_approved` holds.
    pub fn approve(&mut self, is_approved: impl Fn(&Skill) -> bool) {
        for skill in self.skills.values_mut() {
            if skill.scope() == Scope::Project {
                skill.is_approved = is_approved(skill);
            }
        }
    }

    /// Sets a `${VARIABLE}` for skills, such as `CLAUDE_PROJECT_DIR` or
    /// `CLAUDE_SESSION_ID`.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    /// Replaces the choice of tools in the section. By default it has those
    /// that the skill names, and those of its package.
    pub fn configure_tool_bindings(
        &mut self,
        choose: impl Fn(&Skill) -> Vec<McpBinding> + Send + Sync + 'static,
    ) {
        self.chooser = Some(Box::new(choose));
    }

    /// Appends the bindings section to the author's text. It fails if
    /// `requires` is not met.
    pub fn prepare<'a>(
        &self,
        skill: &'a impl AsRef<Skill>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.prepare_as(skill.as_ref(), CALLABLE_NAMES)
    }

    /// Like [`prepare`](Self::prepare), for a host that lists tools under other names.
    pub fn prepare_as<'a>(
        &self,
        skill: &'a Skill,
        naming: impl Fn(&McpBinding) -> Option<String> + Send + Sync,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        let body = without_section(skill.body()).into();
        self.bind(skill, body, Reader::Direct(&naming))
    }

    /// Fills in path variables and, if there are any, arguments. Then it
    /// prepares the skill. Commands written in a skill are never run.
    pub fn invoke<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.invoke_as(skill, arguments, CALLABLE_NAMES)
    }

    /// Like [`invoke`](Self::invoke), for a host that lists tools under other names.
    pub fn invoke_as<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
        naming: impl Fn(&McpBinding) -> Option<String> + Send + Sync,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.invoke_for(skill, arguments, Reader::Direct(&naming))
    }

    /// Like [`invoke`](Self::invoke), for a model that reaches the tools through an agent host.
    #[doc(hidden)]
    pub fn invoke_in<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
        view: &HostView,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        self.invoke_for(skill, arguments, Reader::InHost(view))
    }

    fn invoke_for<'a>(
        &self,
        skill: &'a Skill,
        arguments: Option<&Arguments>,
        reader: Reader,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        let text = without_section(skill.body());
        let variable = |name: &str| self.variable(skill, name);
        let body = match arguments {
            Some(arguments) => {
                let places = Places {
                    names: skill.argument_names(),
                    positions: positions(text, skill.takes_arguments()),
                };
                fill(text, Some((arguments, &places)), variable)
            }
            None => fill(text, None, variable),
        };
        if body.len() > MAX_FILLED_BYTES {
            return Err(SkillError::TooLarge {
                skill: skill.name.clone(),
            });
        }
        self.bind(skill, body, reader)
    }

    pub(crate) fn bind<'a>(
        &self,
        skill: &'a Skill,
        mut body: String,
        reader: Reader,
    ) -> Result<PreparedSkill<'a>, SkillError> {
        let catalog = self.registry.catalog();
        let unmet = unmet_requirements(skill, &catalog);
        if !unmet.is_empty() {
            return Err(SkillError::Blocked {
                skill: skill.name.clone(),
                unmet: unmet.into_iter().map(Into::into).collect(),
            });
        }
        let mut section = Section::new(skill, &catalog, reader);
        if let Some(choose) = &self.chooser {
            section.replace_tools(&choose(skill));
        } else if let Some(package) = skill.package() {
            section.add_package(package);
        }
        let bindings = section.append_to(&mut body);
        if let Some(server) = skill.server() {
            let server = quoted(server);
            body.insert_str(
                0,
                &format!("[This skill is the text of the MCP server {server}.]\n\n"),
            );
        }
        Ok(PreparedSkill {
            skill,
            body,
            bindings,
        })
    }

    fn variable(&self, skill: &Skill, name: &str) -> Option<String> {
        // The user's paths are not for a server to place.
        if skill.server().is_some() {
            return None;
        }
        if name == "CLAUDE_SKILL_DIR"
            && let Bundle::Folder(folder) = &skill.bundle
        {
            return Some(folder.to_string_lossy().into());
        }
        skill
            .variables
            .get(name)
            .or(self.variables.get(name))
            .cloned()
    }

    /// Whether something in the skill's `requires` is missing, denied or ambiguous.
    pub fn is_blocked(&self, skill: &Skill) -> bool {
        !unmet_requirements(skill, &self.registry.catalog()).is_empty()
    }

    /// Resolves the skill's `allowed-tools` and `disallowed-tools`.
    pub fn grant(&self, skill: &Skill) -> Grant {
        let mut grant = grant(skill, &self.registry.catalog());
        for entry in &mut grant.host_entries {
            *entry = fill(entry, None, |name| self.variable(skill, name));
        }
        grant
    }

    /// The servers that a skill needs and whose tools are not known yet.
    pub fn unlisted_servers(&self, skill: &Skill) -> BTreeSet<String> {
        let catalog = self.registry.catalog();
        let mut needed = Vec::new();
        for word in skill.words() {
            needed.extend(
                catalog
                    .lookup()
                    .readings(&word.text)
                    .iter()
                    .map(|reading| reading.server),
            );
        }
        if skill.package.is_some() {
            needed.extend(
                catalog
                    .servers()
                    .filter(|server| server.is_in_package(skill.package())),
            );
        }
        needed.retain(|server| !server.is_listed());
        needed.iter().map(|server| server.name.clone()).collect()
    }
}

fn skills_of_servers(registry: &Registry) -> Vec<ServersSkill> {
    let mut skills = Vec::new();
    for (server, offering) in registry.catalog().offerings() {
        skills.extend(
            offering
                .skills
                .iter()
                .map(|it| (server.clone(), it.clone())),
        );
    }
    skills
}

impl fmt::Debug for SkillStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.skills.keys()).finish()
    }
}
