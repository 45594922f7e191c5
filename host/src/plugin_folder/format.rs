//! Tells the layouts apart.

use std::collections::BTreeMap;
use std::path::Path;

const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
pub(crate) const AGENT_PLUGINS_MANIFEST: &str = "plugin.json";

/// The layouts. They expand variables differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PluginFormat {
    /// `.claude-plugin/plugin.json` and `.mcp.json`.
    Claude,
    /// `plugin.json` and `mcp.json`.
    AgentPlugins,
    /// `.codex-plugin/plugin.json` and `.mcp.json`.
    Codex,
}

impl PluginFormat {
    pub(super) const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::AgentPlugins];

    /// Of several manifests, that of Agent Plugins counts if it has its `mcp.json`,
    /// unless it is another host's file of that name.
    pub(super) fn of(root: &Path) -> Self {
        let text = toolbind_skill_file::read(&root.join(AGENT_PLUGINS_MANIFEST));
        let names_the_spec = text.is_ok_and(|text| text.contains("agent-plugins.org"));
        if names_the_spec && root.join("mcp.json").exists() {
            return Self::AgentPlugins;
        }
        let declared = Self::ALL.into_iter().find(|it| it.is_declared_in(root));
        declared.unwrap_or(Self::Claude)
    }

    pub(super) fn manifest(self) -> &'static str {
        match self {
            Self::Claude => CLAUDE_MANIFEST,
            Self::AgentPlugins => AGENT_PLUGINS_MANIFEST,
            Self::Codex => CODEX_MANIFEST,
        }
    }

    /// A link that leads nowhere counts too, so that reading it fails.
    pub(crate) fn is_declared_in(self, folder: &Path) -> bool {
        folder.join(self.manifest()).symlink_metadata().is_ok()
    }

    pub(super) fn path_variables(self, root: &Path, data: &Path) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for (name, path) in [("PLUGIN_ROOT", root), ("PLUGIN_DATA", data)] {
            let path = path.to_string_lossy().into_owned();
            if self != Self::Claude {
                variables.insert(name.into(), path.clone());
            }
            // Skills of any format use Claude Code's spelling.
            variables.insert(format!("CLAUDE_{name}"), path);
        }
        variables
    }
}
