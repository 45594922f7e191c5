//! Plugin folders, in Claude Code's format and in Agent Plugins 1.0.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use toolbind_registry::Diagnostic;
use toolbind_registry::text::{quoted, underscored};

const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";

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
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginFolder {
    /// The plugin's name.
    pub name: String,
    /// The folder, with links resolved.
    pub root: PathBuf,
    /// Its layout.
    pub format: PluginFormat,
    /// The files that declare its servers. The manifest is one of them if it has servers inline.
    pub server_files: Vec<PathBuf>,
    /// The path variables of its format.
    pub variables: BTreeMap<String, String>,
    pub(crate) skills: Vec<PathBuf>,
    pub(crate) commands: Vec<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl PluginFolder {
    /// Whether a folder has a manifest, or servers next to skills.
    pub fn is_at(folder: &Path) -> bool {
        Self::has_manifest(folder)
            || [".mcp.json", "skills"]
                .iter()
                .all(|it| folder.join(it).exists())
    }

    /// Whether a folder declares itself a plugin.
    pub fn has_manifest(folder: &Path) -> bool {
        [CLAUDE_MANIFEST, "plugin.json"]
            .iter()
            .any(|name| folder.join(name).exists())
    }

    /// Reads a plugin's manifest. Its data folder is one of its own under `data_root`.
    pub fn open(folder: &Path, data_root: &Path) -> Result<Self, Diagnostic> {
        let refuse = |file: &Path, cause: String| {
            Diagnostic::error(
                "unreadable-plugin",
                format!(
                    "cannot load the plugin {}: {cause}",
                    quoted(&folder.to_string_lossy())
                ),
            )
            .in_file(file)
        };
        let root = folder
            .read_dir()
            .and_then(|_| folder.canonicalize())
            .map_err(|error| refuse(folder, error.to_string()))?;
        let has = |name| root.join(name).exists();
        let is_portable = has("plugin.json") && (has("mcp.json") || !has(CLAUDE_MANIFEST));
        let (format, manifest_path, prefix) = match is_portable {
            true => (PluginFormat::AgentPlugins, folder.join("plugin.json"), ""),
            false => (
                PluginFormat::Claude,
                folder.join(CLAUDE_MANIFEST),
                "CLAUDE_",
            ),
        };
        let mut manifest =
            serde_json::json!({"name": root.file_name().unwrap_or_default().to_string_lossy()});
        if manifest_path.exists() {
            let text = toolbind_skill_file::read(&manifest_path);
            let parsed = text.and_then(|text| {
                serde_json::from_str(&text)
                    .map_err(|error| format!("its manifest is not valid JSON: {error}"))
            });
            manifest = parsed.map_err(|cause| refuse(&manifest_path, cause))?;
        }
        let name = manifest["name"]
            .as_str()
            .filter(|name| !name.trim().is_empty());
        let name =
            name.ok_or_else(|| refuse(&manifest_path, "its manifest has no `name`".into()))?;

        let mut diagnostics = Vec::new();
        let mut declared = |key: &str| -> Vec<PathBuf> {
            let listed = manifest[key]
                .as_array()
                .map_or(std::slice::from_ref(&manifest[key]), Vec::as_slice);
            let paths = listed
                .iter()
                .filter_map(Value::as_str)
                .filter(|_| !is_portable);
            let inside = paths.filter(|path| {
                let is_inside = root
                    .join(path)
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with(&root));
                if !is_inside {
                    let message = format!(
                        "`{key}` names {}, which is not inside the plugin",
                        quoted(path)
                    );
                    diagnostics
                        .push(Diagnostic::error("plugin-path", message).in_file(&manifest_path));
                }
                is_inside
            });
            inside
                .map(|path| folder.join(path).components().collect())
                .collect()
        };
        let present = |name| has(name).then(|| folder.join(name));
        let mut skills: Vec<_> = present("skills")
            .into_iter()
            .chain(declared("skills"))
            .collect();
        if skills.is_empty() && !is_portable {
            skills.extend(present("SKILL.md"));
        }
        let mut commands = declared("commands");
        if manifest["commands"].is_null() && !is_portable {
            commands.extend(present("commands"));
        }
        let mut server_files: Vec<_> = present(if is_portable { "mcp.json" } else { ".mcp.json" })
            .into_iter()
            .collect();
        let others: Vec<_> = declared("mcpServers")
            .into_iter()
            .filter(|file| !server_files.contains(file))
            .collect();
        server_files.extend(others);
        server_files.extend(
            (!is_portable && manifest["mcpServers"].is_object()).then(|| manifest_path.clone()),
        );

        if !is_portable
            && manifest["mcpServers"]
                .as_array()
                .is_some_and(|list| !list.iter().all(Value::is_string))
        {
            let message = "`mcpServers` must be a path, a list of paths or an object of servers";
            diagnostics.push(Diagnostic::error("plugin-path", message).in_file(&manifest_path));
        }

        let paths = [
            ("PLUGIN_ROOT", root.clone()),
            ("PLUGIN_DATA", data_root.join(underscored(name))),
        ];
        let mut variables = BTreeMap::new();
        for (variable, path) in paths {
            // Skills of either format use Claude Code's spelling.
            for prefix in [prefix, "CLAUDE_"] {
                variables.insert(format!("{prefix}{variable}"), path.to_string_lossy().into());
            }
        }
        Ok(Self {
            name: name.into(),
            root,
            format,
            server_files,
            variables,
            skills,
            commands,
            diagnostics,
        })
    }
}
