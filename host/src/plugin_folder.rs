//! Plugin folders, in Claude Code's format and in Agent Plugins 1.0.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use toolbind_registry::text::{quoted, underscored};
use toolbind_registry::{Code, Diagnostic};
use toolbind_skill_file::ReadError;
use toolbind_skills::PluginSkills;

const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub(crate) const AGENT_PLUGINS_MANIFEST: &str = "plugin.json";

/// The two layouts. They expand variables differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PluginFormat {
    /// `.claude-plugin/plugin.json` and `.mcp.json`.
    Claude,
    /// `plugin.json` and `mcp.json`.
    AgentPlugins,
}

/// A folder that brings skills and servers.
///
/// ```no_run
/// use toolbind::skills::PluginFolder;
/// use toolbind::{Registry, SkillStore, link};
///
/// let mut store = SkillStore::new(&Registry::new(link![wordcount])?);
/// store.load_plugin(&PluginFolder::open("plugins/review".as_ref(), "data".as_ref())?);
/// # Ok::<(), toolbind::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginFolder {
    /// The plugin's name.
    pub name: String,
    /// The folder, with links resolved.
    pub root: PathBuf,
    /// Its layout.
    pub format: PluginFormat,
    /// The files that declare its servers. The manifest is one of them if it
    /// has servers inline.
    pub server_files: Vec<PathBuf>,
    /// The path variables of its format.
    pub variables: BTreeMap<String, String>,
    skills: Vec<PathBuf>,
    commands: Vec<PathBuf>,
    diagnostics: Vec<Diagnostic>,
}

/// A plugin folder, or its manifest, cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot load the plugin {}: {source}", quoted(&.folder.to_string_lossy()))]
#[non_exhaustive]
pub struct PluginFolderError {
    /// The folder, as it was given.
    pub folder: PathBuf,
    /// The manifest, or the folder if that is what cannot be read.
    pub file: PathBuf,
    source: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Folder(#[from] io::Error),
    #[error("{0}")]
    Manifest(#[from] ReadError),
    #[error("its manifest is not valid JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("its manifest has no `name`")]
    NoName,
}

impl From<PluginFolderError> for Diagnostic {
    fn from(error: PluginFolderError) -> Self {
        Self::error(Code::UnreadablePlugin, &error).in_file(error.file)
    }
}

struct Manifest {
    path: PathBuf,
    name: String,
    fields: Value,
}

impl Manifest {
    /// Without a manifest, the plugin has its folder's name.
    fn read(path: &Path, root: &Path) -> Result<Self, Cause> {
        let fields = if path.exists() {
            serde_json::from_str(&toolbind_skill_file::read(path)?)?
        } else {
            json!({"name": root.file_name().unwrap_or_default().to_string_lossy()})
        };
        let name = fields["name"].as_str().unwrap_or_default();
        if name.trim().is_empty() {
            return Err(Cause::NoName);
        }
        Ok(Self {
            path: path.into(),
            name: name.into(),
            fields,
        })
    }

    fn problem(&self, message: &str) -> Diagnostic {
        Diagnostic::error(Code::PluginPath, message).in_file(&self.path)
    }
}

impl PluginFolder {
    /// Whether a folder has a manifest, or servers next to skills.
    pub fn is_at(folder: &Path) -> bool {
        Self::has_manifest(folder)
            || (folder.join(".mcp.json").exists() && folder.join("skills").exists())
    }

    /// Whether a folder declares itself a plugin.
    pub fn has_manifest(folder: &Path) -> bool {
        folder.join(CLAUDE_MANIFEST).exists() || folder.join(AGENT_PLUGINS_MANIFEST).exists()
    }

    /// Reads a plugin's manifest. Its data folder is one of its own under `data_root`.
    pub fn open(folder: &Path, data_root: &Path) -> Result<Self, PluginFolderError> {
        let error = |file: &Path, source| PluginFolderError {
            folder: folder.into(),
            file: file.into(),
            source,
        };
        let root = real_folder(folder).map_err(|cause| error(folder, cause))?;
        let format = format_of(&root);
        let manifest_path = folder.join(match format {
            PluginFormat::Claude => CLAUDE_MANIFEST,
            PluginFormat::AgentPlugins => AGENT_PLUGINS_MANIFEST,
        });
        let manifest =
            Manifest::read(&manifest_path, &root).map_err(|cause| error(&manifest_path, cause))?;

        let data = data_root.join(underscored(&manifest.name));
        let mut plugin = Self {
            name: manifest.name.clone(),
            variables: path_variables(format, &root, &data),
            root,
            format,
            server_files: Vec::new(),
            skills: Vec::from_iter(existing(folder, "skills")),
            commands: Vec::new(),
            diagnostics: Vec::new(),
        };
        match format {
            PluginFormat::AgentPlugins => plugin.server_files.extend(existing(folder, "mcp.json")),
            PluginFormat::Claude => {
                plugin.find_claude_skills(folder, &manifest);
                plugin.find_claude_servers(folder, &manifest);
            }
        }
        Ok(plugin)
    }

    fn find_claude_skills(&mut self, folder: &Path, manifest: &Manifest) {
        let declared = self.declared_paths(folder, manifest, "skills");
        self.skills.extend(declared);
        if self.skills.is_empty() {
            self.skills.extend(existing(folder, "SKILL.md"));
        }
        self.commands = self.declared_paths(folder, manifest, "commands");
        if manifest.fields["commands"].is_null() {
            self.commands.extend(existing(folder, "commands"));
        }
    }

    fn find_claude_servers(&mut self, folder: &Path, manifest: &Manifest) {
        self.server_files.extend(existing(folder, ".mcp.json"));
        for file in self.declared_paths(folder, manifest, "mcpServers") {
            if !self.server_files.contains(&file) {
                self.server_files.push(file);
            }
        }
        match &manifest.fields["mcpServers"] {
            Value::Object(_) => self.server_files.push(manifest.path.clone()),
            Value::Array(list) if !list.iter().all(Value::is_string) => {
                let message =
                    "`mcpServers` must be a path, a list of paths or an object of servers";
                self.diagnostics.push(manifest.problem(message));
            }
            _ => {}
        }
    }

    /// The path, or paths, that a key of the manifest names. One outside the
    /// plugin is reported and left out.
    fn declared_paths(&mut self, folder: &Path, manifest: &Manifest, key: &str) -> Vec<PathBuf> {
        let written = match &manifest.fields[key] {
            Value::Array(list) => list,
            single => std::slice::from_ref(single),
        };
        let mut paths = Vec::new();
        for path in written.iter().filter_map(Value::as_str) {
            if real_path_inside(&self.root, path).is_some() {
                // Collecting drops the `./` that manifests put first.
                paths.push(folder.join(path).components().collect());
            } else {
                let path = quoted(path);
                let message = format!("`{key}` names {path}, which is not inside the plugin");
                self.diagnostics.push(manifest.problem(&message));
            }
        }
        paths
    }
}

impl From<&PluginFolder> for PluginSkills {
    fn from(plugin: &PluginFolder) -> Self {
        Self {
            name: plugin.name.clone(),
            root: plugin.root.clone(),
            skills: plugin.skills.clone(),
            commands: plugin.commands.clone(),
            is_one_level_deep: plugin.format == PluginFormat::AgentPlugins,
            variables: plugin.variables.clone(),
            diagnostics: plugin.diagnostics.clone(),
        }
    }
}

fn real_folder(folder: &Path) -> Result<PathBuf, Cause> {
    folder.read_dir()?;
    Ok(folder.canonicalize()?)
}

/// A folder with both manifests is read as Claude Code's, unless it has `mcp.json`.
fn format_of(root: &Path) -> PluginFormat {
    let has = |name| root.join(name).exists();
    if has(AGENT_PLUGINS_MANIFEST) && (has("mcp.json") || !has(CLAUDE_MANIFEST)) {
        PluginFormat::AgentPlugins
    } else {
        PluginFormat::Claude
    }
}

fn path_variables(format: PluginFormat, root: &Path, data: &Path) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, path) in [("PLUGIN_ROOT", root), ("PLUGIN_DATA", data)] {
        let path = path.to_string_lossy().into_owned();
        if format == PluginFormat::AgentPlugins {
            variables.insert(name.into(), path.clone());
        }
        // Skills of either format use Claude Code's spelling.
        variables.insert(format!("CLAUDE_{name}"), path);
    }
    variables
}

fn existing(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(name)).filter(|path| path.exists())
}

/// Where a path of a plugin really leads, if that exists and is inside it.
pub(crate) fn real_path_inside(root: &Path, path: &str) -> Option<PathBuf> {
    let real_path = root.join(path).canonicalize().ok()?;
    real_path.starts_with(root).then_some(real_path)
}

/// The plugins that a folder holds, sorted, or none if it cannot be read. What is
/// hidden is left out: it may be a backup.
#[cfg(feature = "servers")]
pub(crate) fn plugins_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let visible = entries
        .flatten()
        .filter(|it| !toolbind_skills::is_hidden(&it.file_name()));
    let children = visible.map(|entry| entry.path());
    let mut plugins: Vec<_> = children.filter(|it| PluginFolder::is_at(it)).collect();
    plugins.sort();
    plugins
}
