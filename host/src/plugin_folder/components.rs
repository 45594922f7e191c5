//! Finds a plugin's skills, commands and files of servers.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic};

use super::manifest::{Listing, Manifest};
use super::spec;

/// What was found in one plugin's folder.
pub(super) struct Components<'a> {
    /// As it was given.
    folder: &'a Path,
    root: &'a Path,
    pub(super) skills: Vec<PathBuf>,
    pub(super) commands: Vec<PathBuf>,
    pub(super) server_files: Vec<PathBuf>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl<'a> Components<'a> {
    pub(super) fn new(folder: &'a Path, root: &'a Path) -> Self {
        Self {
            folder,
            root,
            skills: Vec::new(),
            commands: Vec::new(),
            server_files: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Agent Plugins has one place for each kind.
    pub(super) fn find_fixed(&mut self, manifest: &Manifest) {
        for message in spec::ignored_fields(&manifest.fields) {
            let warning = Diagnostic::warning(Code::PluginSpec, message);
            self.diagnostics.push(warning.in_file(&manifest.path));
        }
        self.skills = Vec::from_iter(self.fixed("skills", "folder", Path::is_dir));
        self.server_files = Vec::from_iter(self.fixed("mcp.json", "file", Path::is_file));
    }

    fn fixed(&mut self, name: &str, kind: &str, is_kind: fn(&Path) -> bool) -> Option<PathBuf> {
        let path = self.folder.join(name);
        path.symlink_metadata().ok()?;
        if real_path_inside(self.root, name).is_some_and(|it| is_kind(&it)) {
            return Some(path);
        }
        let message = format!("`{name}` is left out, since it must be a {kind} inside the plugin");
        let error = Diagnostic::error(Code::PluginSpec, message);
        self.diagnostics.push(error.in_file(path));
        None
    }

    /// Claude Code and Codex have usual places, and keys that name others.
    pub(super) fn find_declared(&mut self, manifest: &Manifest, listing: Option<&Listing>) {
        let sources = self.sources(manifest, listing);
        // Such an entry picks its own skills from a folder that has others' too.
        let picks_skills = listing.is_some_and(|it| {
            let is_shared = it.shares_folder || it.marketplace == self.root;
            it.entry.has("skills") && (is_shared || !it.is_strict())
        });
        if !picks_skills {
            self.skills.extend(self.existing("skills"));
        }
        if !sources.iter().any(|it| it.has("commands")) {
            self.commands.extend(self.existing("commands"));
        }
        self.server_files.extend(self.existing(".mcp.json"));
        for source in sources {
            let skills = self.declared_paths(source, "skills");
            self.skills.extend(skills);
            let commands = self.declared_paths(source, "commands");
            self.commands.extend(commands);
            self.find_servers(source);
        }
        if self.skills.is_empty() && !picks_skills {
            self.skills.extend(self.existing("SKILL.md"));
        }
    }

    /// Whose keys count: the manifest's, the entry's or both.
    fn sources<'m>(
        &mut self,
        manifest: &'m Manifest,
        listing: Option<&'m Listing>,
    ) -> Vec<&'m Manifest> {
        let Some(listing) = listing else {
            return vec![manifest];
        };
        let entry = &listing.entry;
        if listing.is_strict() || !entry.declares_components() {
            return vec![manifest, entry];
        }
        if manifest.declares_components() {
            let message = format!(
                "the skills, commands and servers that this manifest names are ignored, since the \
                 marketplace's entry {} has `\"strict\": false`",
                quoted(&entry.name)
            );
            let warning = Diagnostic::warning(Code::PluginPath, message);
            self.diagnostics.push(warning.in_file(&manifest.path));
        }
        vec![entry]
    }

    fn find_servers(&mut self, source: &Manifest) {
        let files = if source.fields["mcpServers"].is_object() {
            vec![source.path.clone()]
        } else {
            self.declared_paths(source, "mcpServers")
        };
        for file in files {
            if !self.server_files.contains(&file) {
                self.server_files.push(file);
            }
        }
    }

    /// The path, or paths, that a key names. One that cannot be used is
    /// reported and left out.
    fn declared_paths(&mut self, source: &Manifest, key: &str) -> Vec<PathBuf> {
        let written = match &source.fields[key] {
            Value::Null => return Vec::new(),
            Value::Array(list) => list,
            single => std::slice::from_ref(single),
        };
        let mut paths = Vec::new();
        for item in written {
            match self.declared_path(key, item) {
                Ok(path) => paths.push(path),
                Err(fault) => {
                    let message =
                        format!("in the plugin {}, `{key}` {fault}", quoted(&source.name));
                    let error = Diagnostic::error(Code::PluginPath, message);
                    self.diagnostics.push(error.in_file(&source.path));
                }
            }
        }
        paths
    }

    fn declared_path(&self, key: &str, written: &Value) -> Result<PathBuf, String> {
        let path = match written {
            Value::String(path) => path,
            _ if key == "mcpServers" => {
                return Err("must be a path, a list of paths or an object of servers".into());
            }
            _ => return Err("must be a path or a list of paths".into()),
        };
        if !self.root.join(path).exists() {
            return Err(format!("names {}, which does not exist", quoted(path)));
        }
        if real_path_inside(self.root, path).is_none() {
            let path = quoted(path);
            return Err(format!("names {path}, which is not inside the plugin"));
        }
        // Collecting drops the `./` that manifests put first.
        Ok(self.folder.join(path).components().collect())
    }

    fn existing(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|path| path.exists())
    }
}

/// Where a path of a plugin really leads, if that exists and is inside it.
pub(crate) fn real_path_inside(root: &Path, path: &str) -> Option<PathBuf> {
    let real_path = root.join(path).canonicalize().ok()?;
    real_path.starts_with(root).then_some(real_path)
}
