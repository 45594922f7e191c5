//! Finds skills on disk. A file that cannot be loaded is reported, and the
//! others still load.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};
use toolbind_skill_file::{LimitError, MAX_DEPTH, ReadError, parse, read};

use crate::bundle::Bundle;
use crate::check::spec::unmet_demands;
use crate::portable::EXPORT_RECORD;
use crate::skill::{Scope, Skill};
use crate::store::SkillStore;

/// Where a project or a home folder keeps its skills.
pub const STANDARD_ROOTS: [&str; 2] = [".agents/skills", ".claude/skills"];
/// The hidden folders in which hosts keep a `skills`.
const HOSTS_FOLDERS: [&str; 7] = [
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".github",
    ".opencode",
];

/// Where a plugin folder keeps its skills. A `&PluginFolder` converts to this.
#[derive(Debug)]
pub struct PluginSkills {
    /// The plugin's name.
    pub name: String,
    /// The folder that its links may not leave: its own, or its marketplace's.
    pub boundary: PathBuf,
    /// The folders, or single files, that hold its skills.
    pub skills: Vec<PathBuf>,
    /// Those that hold its commands: skills that are one Markdown file each.
    pub commands: Vec<PathBuf>,
    /// Whether a skill counts only as `NAME/SKILL.md`, and only if it meets the
    /// Agent Skills spec.
    pub is_strict: bool,
    /// The path variables that its skills may use.
    pub variables: BTreeMap<String, String>,
    /// What was wrong with its manifest.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, thiserror::Error)]
enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error("skills are looked for at most {MAX_DEPTH} folders deep")]
    TooDeep,
    #[error("the link leads nowhere: {0}")]
    DanglingLink(#[source] io::Error),
    #[error("it links to a file that is not Markdown")]
    NotMarkdown,
    #[error("it links to a file outside the project that is not a `SKILL.md`")]
    OutsideProject,
    #[error("it lies outside its plugin")]
    OutsidePlugin,
    #[error("its plugin's skills must meet the Agent Skills spec, which {0}")]
    Spec(String),
}

impl SkillStore {
    /// Loads every skill under a folder that the user trusts, or one skill
    /// file. Problems go to [`diagnostics`](Self::diagnostics).
    pub fn load(&mut self, root: impl AsRef<Path>) {
        Loader::new(self).load_root(root.as_ref());
    }

    /// Like [`load`](Self::load), for a whole repository: it also looks where
    /// hosts keep skills, such as `.claude/skills`. It stays out of the
    /// `plugins` below it, which load their own.
    #[doc(hidden)]
    pub fn load_repository(&mut self, root: &Path, plugins: &[&Path]) {
        // A marketplace's root may be a plugin that takes only some of its skills.
        let real_root = root.canonicalize().unwrap_or_default();
        for plugin in plugins.iter().filter(|it| **it != real_root) {
            self.visited.entry(plugin.into()).or_default();
        }
        let mut loader = Loader::new(self);
        loader.enters_hosts_folders = true;
        loader.load_root(root);
    }

    /// Loads `.agents/skills` and then `.claude/skills` of a project or a home
    /// folder, where they exist.
    pub fn load_standard(&mut self, base: &Path, scope: Scope) {
        let mut loader = Loader::new(self);
        loader.scope = scope;
        if scope == Scope::Project {
            loader.project = Some(base.canonicalize().unwrap_or_else(|_| base.into()));
        }
        for root in STANDARD_ROOTS.map(|root| base.join(root)) {
            if root.symlink_metadata().is_ok() {
                loader.load_root(&root);
            }
        }
    }

    /// Loads the skills of a `&PluginFolder`, each named `plugin:skill`.
    pub fn load_plugin(&mut self, plugin: impl Into<PluginSkills>) {
        let mut plugin = plugin.into();
        self.diagnostics.append(&mut plugin.diagnostics);
        let mut loader = Loader::new(self);
        loader.plugin = Some(&plugin);
        for root in &plugin.skills {
            loader.load_root(root);
        }
        loader.loads_commands = true;
        for root in &plugin.commands {
            loader.load_root(root);
        }
    }
}

/// Loads the skills of one source into a store.
struct Loader<'a> {
    store: &'a mut SkillStore,
    scope: Scope,
    plugin: Option<&'a PluginSkills>,
    /// The project's folder, with links resolved, if the skills are a project's.
    project: Option<PathBuf>,
    /// Whether every Markdown file is a skill.
    loads_commands: bool,
    enters_hosts_folders: bool,
    /// The skills of the present root.
    found: Vec<Skill>,
}

/// A folder on the walk. Resolving links is slow, so the result is carried along.
struct Folder {
    /// As the user would write it.
    path: PathBuf,
    real_path: PathBuf,
    depth: usize,
}

impl<'a> Loader<'a> {
    fn new(store: &'a mut SkillStore) -> Self {
        Self {
            store,
            scope: Scope::Named,
            plugin: None,
            project: None,
            loads_commands: false,
            enters_hosts_folders: false,
            found: Vec::new(),
        }
    }

    fn load_root(&mut self, path: &Path) {
        match path.canonicalize() {
            Ok(real_path) if real_path.is_dir() => {
                let path = path.into();
                self.walk(&Folder {
                    path,
                    real_path,
                    depth: 0,
                });
            }
            Ok(real) => self.load_file(path, Ok(real.clone()), real.parent().unwrap_or(&real)),
            Err(error) => self.report(path, error.into()),
        }
        // Of two with one name, the first wins. A copy such as `archive/deploy`
        // or `Copy of deploy` must not come before `deploy`.
        self.found.sort_by_cached_key(|skill| {
            let name = skill.field("name");
            let is_renamed = name.is_some_and(|name| name != skill.folder_name());
            (is_renamed, skill.path().components().count())
        });
        for skill in self.found.drain(..) {
            self.store.insert(skill);
        }
    }

    fn report(&mut self, path: &Path, error: LoadError) {
        let message = format!("cannot load {}: {error}", quoted(&path.to_string_lossy()));
        let diagnostic = Diagnostic::error(Code::UnreadableSkill, message);
        self.store.diagnostics.push(diagnostic.in_file(path));
    }

    /// What is reached twice loads once, but plugins that share it each get it.
    fn is_first_visit(&mut self, real_path: PathBuf) -> bool {
        let plugin = self.plugin.map(|plugin| plugin.name.clone());
        let visitors = match self.store.visited.entry(real_path.into()) {
            Entry::Vacant(place) => {
                place.insert(Vec::from_iter(plugin));
                return true;
            }
            Entry::Occupied(place) => place.into_mut(),
        };
        let Some(plugin) = plugin else {
            return false;
        };
        if visitors.is_empty() || visitors.contains(&plugin) {
            return false;
        }
        visitors.push(plugin);
        true
    }

    fn is_strict(&self) -> bool {
        self.plugin.is_some_and(|plugin| plugin.is_strict)
    }

    fn walk(&mut self, folder: &Folder) {
        if !self.is_first_visit(folder.real_path.clone()) {
            return;
        }
        if folder.path.join(EXPORT_RECORD).exists() {
            self.store.exported.push(folder.path.clone());
            return;
        }
        // A stray `SKILL.md` in `skills/` itself must not hide the skills below it.
        let is_skills_root = folder.depth == 0 && folder.path.ends_with("skills");
        // Most folders are a skill under the usual name, and need no listing.
        let usual = folder.path.join("SKILL.md");
        if !is_skills_root && let Ok(metadata) = usual.symlink_metadata() {
            let real = if metadata.is_symlink() {
                usual.canonicalize()
            } else {
                Ok(folder.real_path.join("SKILL.md"))
            };
            self.load_file(&usual, real, &folder.real_path);
            return;
        }

        let entries = match sorted_entries(&folder.path) {
            Ok(entries) => entries,
            Err(error) => return self.report(&folder.path, error.into()),
        };
        if let Some((name, _)) = entries
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("SKILL.md"))
        {
            let file = folder.path.join(name);
            if self.is_strict() {
                let message = "this is ignored: Agent Plugins 1.0 has only `skills/NAME/SKILL.md`";
                let warning = Diagnostic::warning(Code::PluginSpec, message);
                self.store.diagnostics.push(warning.in_file(file));
            } else {
                self.load_file(&file, file.canonicalize(), &folder.real_path);
            }
            if !is_skills_root {
                return;
            }
        }
        if folder.depth > 0 && self.is_strict() {
            return;
        }
        if folder.depth >= MAX_DEPTH {
            self.report(&folder.path, LoadError::TooDeep);
            return;
        }
        for (name, kind) in entries {
            if self.is_worth_a_visit(&folder.path, &name) {
                self.visit_entry(folder, &name, kind);
            }
        }
    }

    /// What is hidden is a backup, a bin or some program's state.
    fn is_worth_a_visit(&self, parent: &Path, name: &OsString) -> bool {
        let is_hosts = |name: &OsStr| HOSTS_FOLDERS.iter().any(|it| name == *it);
        if self.enters_hosts_folders && parent.file_name().is_some_and(is_hosts) {
            return name == "skills";
        }
        if is_hidden(name) {
            return self.enters_hosts_folders && is_hosts(name);
        }
        name != "node_modules"
    }

    fn visit_entry(&mut self, parent: &Folder, name: &OsString, kind: FileType) {
        let path = parent.path.join(name);
        let mut real_path = parent.real_path.join(name);
        if kind.is_symlink() {
            match path.canonicalize() {
                Ok(target) => real_path = target,
                Err(error) => {
                    let link = quoted(&path.to_string_lossy());
                    let message = format!("the link {link} leads nowhere: {error}");
                    let warning = Diagnostic::warning(Code::DanglingLink, message);
                    self.store.diagnostics.push(warning.in_file(path));
                    return;
                }
            }
        }
        if kind.is_dir() || (kind.is_symlink() && real_path.is_dir()) {
            let depth = parent.depth + 1;
            self.walk(&Folder {
                path,
                real_path,
                depth,
            });
        } else if self.loads_commands && is_markdown(&path) {
            self.load_file(&path, Ok(real_path), &parent.real_path);
        }
    }

    /// `real_path` is what came of resolving the file's links.
    fn load_file(&mut self, path: &Path, real_path: io::Result<PathBuf>, real_folder: &Path) {
        if let Err(error) = self.try_load_file(path, real_path, real_folder) {
            self.report(path, error);
        }
    }

    fn try_load_file(
        &mut self,
        path: &Path,
        real_path: io::Result<PathBuf>,
        real_folder: &Path,
    ) -> Result<(), LoadError> {
        let real_path = real_path.map_err(LoadError::DanglingLink)?;
        self.check_link(&real_path, real_folder)?;
        if !self.is_first_visit(real_path) {
            return Ok(());
        }
        let text = read(path)?;
        let head = parse(&text)?;
        // A path such as `./SKILL.md` does not show the folder's name.
        let path = match path.parent().and_then(Path::file_name) {
            Some(_) => path.into(),
            None => real_folder.join(path.file_name().unwrap_or_default()),
        };
        let mut skill = Skill::new(path, text.into(), head.body_start, head.fields, self.scope);
        if self.is_strict() {
            hold_to_spec(&skill, head.flaw.is_some())?;
        }
        if let Some(flaw) = head.flaw {
            let warning = Diagnostic::warning(Code::InvalidFrontmatter, flaw.message);
            let span = flaw.offset..skill.source().len();
            self.store
                .diagnostics
                .push(warning.in_file(skill.path()).at(skill.source(), span));
        } else if !self.loads_commands {
            self.store.diagnostics.extend(missing_fields(&skill));
        }
        if skill.has_folder() {
            skill.bundle = Bundle::Folder(real_folder.into());
        }
        if let Some(plugin) = self.plugin {
            let prefix = format!("{}:", plugin.name);
            skill.name = format!("{prefix}{}", skill.name.trim_start_matches(&prefix));
            skill.package = Some(plugin.name.clone());
            skill.variables = plugin.variables.clone();
        }
        self.found.push(skill);
        Ok(())
    }

    /// A link that came with a clone must not put the user's keys or notes
    /// into a prompt.
    fn check_link(&self, target: &Path, folder: &Path) -> Result<(), LoadError> {
        if let Some(project) = &self.project {
            if !is_markdown(target) {
                return Err(LoadError::NotMarkdown);
            }
            let is_skill = target
                .file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
            if !target.starts_with(project) && !is_skill {
                return Err(LoadError::OutsideProject);
            }
        }
        // The folder's other files are the skill's too.
        if let Some(plugin) = self.plugin
            && !(target.starts_with(&plugin.boundary) && folder.starts_with(&plugin.boundary))
        {
            return Err(LoadError::OutsidePlugin);
        }
        Ok(())
    }
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        if let Ok(kind) = entry.file_type() {
            entries.push((entry.file_name(), kind));
        }
    }
    entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(entries)
}

/// Whether a file's name starts with a dot.
pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

/// Fields that the spec does not know are let through, since it does not forbid them.
fn hold_to_spec(skill: &Skill, has_invalid_yaml: bool) -> Result<(), LoadError> {
    let mut demands = Vec::new();
    if has_invalid_yaml {
        demands.push("wants valid YAML frontmatter".to_owned());
    }
    for key in ["name", "description"] {
        if skill.field(key).is_none() {
            demands.push(format!("wants a `{key}`"));
        }
    }
    demands.extend(unmet_demands(skill).into_iter().map(|(_, demand)| demand));
    if demands.is_empty() {
        return Ok(());
    }
    Err(LoadError::Spec(demands.join(", and ")))
}

fn missing_fields(skill: &Skill) -> Option<Diagnostic> {
    let (missing, stand_in) = match (skill.field("name"), skill.field("description")) {
        (Some(_), Some(_)) => return None,
        (None, Some(_)) => ("`name`", "folder's name is"),
        (Some(_), None) => ("`description`", "first paragraph is"),
        (None, None) => (
            "`name` or `description`",
            "folder's name and first paragraph are",
        ),
    };
    let message = format!("the skill has no {missing}; its {stand_in} used instead");
    Some(skill.at_key("name", Diagnostic::warning(Code::MissingField, message)))
}
