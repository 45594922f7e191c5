//! Finds skills on disk. One bad file costs only itself.

use std::fs;
use std::path::{Path, PathBuf};

use toolbind_registry::Diagnostic;
use toolbind_registry::text::quoted;
use toolbind_skill_file::{MAX_DEPTH, parse, read};

use crate::skill::Bundle;
use crate::{PluginFolder, PluginFormat, Scope, Skill, SkillStore};

/// What the skills found in one place have in common.
#[derive(Clone, Copy)]
struct Source<'a> {
    scope: Scope,
    plugin: Option<&'a PluginFolder>,
    /// The project's folder, with links resolved, if the skills are a project's.
    project: Option<&'a Path>,
    /// Whether every Markdown file is a skill, as in a plugin's `commands/`.
    is_flat: bool,
}

impl Source<'_> {
    const NAMED: Self = Self {
        scope: Scope::Named,
        plugin: None,
        project: None,
        is_flat: false,
    };
}

impl SkillStore {
    /// Loads every skill under a folder that the user trusts, or one skill file.
    /// Problems go to [`diagnostics`](Self::diagnostics).
    pub fn load(&mut self, root: impl AsRef<Path>) {
        self.load_from(root.as_ref(), Source::NAMED);
    }

    /// Loads `.agents/skills` and then `.claude/skills` of a project or a home folder, where they exist.
    pub fn load_standard(&mut self, base: &Path, scope: Scope) {
        let real_base = base.canonicalize().unwrap_or_else(|_| base.into());
        let project = (scope == Scope::Project).then_some(&*real_base);
        for root in [".agents/skills", ".claude/skills"].map(|root| base.join(root)) {
            if root.symlink_metadata().is_ok() {
                self.load_from(
                    &root,
                    Source {
                        scope,
                        project,
                        ..Source::NAMED
                    },
                );
            }
        }
    }

    /// Loads a plugin folder's skills, each named `plugin:skill`.
    pub fn load_plugin(&mut self, plugin: &PluginFolder) {
        self.diagnostics.extend(plugin.diagnostics.iter().cloned());
        for (roots, is_flat) in [(&plugin.skills, false), (&plugin.commands, true)] {
            for root in roots {
                self.load_from(
                    root,
                    Source {
                        plugin: Some(plugin),
                        is_flat,
                        ..Source::NAMED
                    },
                );
            }
        }
    }

    fn load_from(&mut self, path: &Path, source: Source) {
        match path.canonicalize() {
            Ok(real) if real.is_dir() => self.walk(path.into(), real, source, 0),
            Ok(real) => self.load_file(path.into(), real.parent().unwrap_or(&real), true, source),
            Err(error) => self.refuse(path, &error.to_string()),
        }
    }

    fn refuse(&mut self, path: &Path, cause: &str) {
        let message = format!("cannot load {}: {cause}", quoted(&path.to_string_lossy()));
        self.diagnostics
            .push(Diagnostic::error("unreadable-skill", message).in_file(path));
    }

    /// `real` is `path` with links resolved. It is carried along, since resolving is slow.
    fn walk(&mut self, path: PathBuf, real: PathBuf, source: Source, depth: usize) {
        if !self.visited.insert(real.clone().into()) {
            return;
        }
        let file = path.join("SKILL.md");
        // A stray `SKILL.md` in `skills/` itself must not hide the skills below it.
        let is_root = depth == 0 && path.ends_with("skills");
        if let Some(metadata) = file.symlink_metadata().ok().filter(|_| !is_root) {
            return self.load_file(file, &real, metadata.is_symlink(), source);
        }
        let mut entries: Vec<_> = match fs::read_dir(&path) {
            Ok(entries) => entries
                .flatten()
                .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
                .collect(),
            Err(error) => return self.refuse(&path, &error.to_string()),
        };
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        if let Some((name, _)) = entries
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("SKILL.md"))
        {
            self.load_file(path.join(name), &real, true, source);
            if !is_root {
                return;
            }
        }
        // Agent Plugins forbids looking below the children of `skills/`.
        if depth > 0
            && source
                .plugin
                .is_some_and(|it| it.format == PluginFormat::AgentPlugins)
        {
            return;
        }
        if depth >= MAX_DEPTH {
            return self.refuse(
                &path,
                &format!("skills are looked for at most {MAX_DEPTH} folders deep"),
            );
        }
        for (name, kind) in entries
            .into_iter()
            .filter(|(name, _)| name != ".git" && name != "node_modules")
        {
            let child = path.join(&name);
            match if kind.is_symlink() {
                child.canonicalize()
            } else {
                Ok(real.join(&name))
            } {
                Ok(real) if kind.is_dir() || (kind.is_symlink() && real.is_dir()) => {
                    self.walk(child, real, source, depth + 1)
                }
                Ok(_) if source.is_flat && is_markdown(&child) => {
                    self.load_file(child, &real, true, source)
                }
                Ok(_) => {}
                Err(error) => {
                    let message = format!(
                        "the link {} leads nowhere: {error}",
                        quoted(&child.to_string_lossy())
                    );
                    self.diagnostics
                        .push(Diagnostic::warning("dangling-link", message).in_file(child));
                }
            }
        }
    }

    fn load_file(&mut self, path: PathBuf, real_folder: &Path, may_be_link: bool, source: Source) {
        let real = if may_be_link {
            path.canonicalize()
        } else {
            Ok(real_folder.join("SKILL.md"))
        };
        let parsed = match real {
            Err(error) => Err(format!("the link leads nowhere: {error}")),
            // A cloned link to a key file would otherwise put that file into a prompt.
            Ok(real) if source.scope == Scope::Project && !is_markdown(&real) => {
                Err("it links to a file that is not Markdown".into())
            }
            // The same goes for the user's private notes.
            Ok(real)
                if source
                    .project
                    .is_some_and(|project| !real.starts_with(project))
                    && !real
                        .file_name()
                        .is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md")) =>
            {
                Err("it links to a file outside the project that is not a `SKILL.md`".into())
            }
            Ok(real)
                if source
                    .plugin
                    .is_some_and(|plugin| !real.starts_with(&plugin.root)) =>
            {
                Err("it lies outside its plugin".into())
            }
            Ok(real) if self.visited.contains(real.as_os_str()) => return,
            Ok(real) => {
                self.visited.insert(real.into());
                read(&path).and_then(|text| Ok((parse(&text)?, text)))
            }
        };
        let (head, text) = match parsed {
            Ok(parsed) => parsed,
            Err(cause) => return self.refuse(&path, &cause),
        };
        // `.` and `SKILL.md` alone do not show the folder's name.
        let path = match path.parent().and_then(Path::file_name) {
            None => real_folder.join(path.file_name().unwrap_or_default()),
            Some(_) => path,
        };
        let mut skill = Skill::new(
            path,
            text.into(),
            head.body_start,
            head.fields,
            source.scope,
        );
        let missing: Vec<_> = ["name", "description"]
            .into_iter()
            .filter(|key| skill.field(key).is_none())
            .collect();
        if let Some((message, offset)) = head.flaw {
            let warning = Diagnostic::warning("invalid-frontmatter", message).in_file(&skill.path);
            self.diagnostics
                .push(warning.at(&skill.text, offset..skill.text.len()));
        } else if !missing.is_empty() && !source.is_flat {
            let message = format!(
                "the skill has no `{}`; its {} used instead",
                missing.join("` or `"),
                match missing[..] {
                    ["name"] => "folder's name is",
                    ["description"] => "first paragraph is",
                    _ => "folder's name and first paragraph are",
                }
            );
            self.diagnostics
                .push(skill.at_key("name", Diagnostic::warning("missing-field", message)));
        }
        if skill.has_folder() {
            skill.bundle = Bundle::Folder(real_folder.into());
        }
        if let Some(plugin) = source.plugin {
            let prefix = format!("{}:", plugin.name);
            skill.name = format!("{prefix}{}", skill.name.trim_start_matches(&prefix));
            skill.package = Some(plugin.name.clone());
            skill.variables = plugin.variables.clone();
        }
        self.insert(skill);
    }
}

fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
