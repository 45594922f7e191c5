//! Registries, folders and stores for the tests to work on.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;
use toolbind::skills::{PluginFolder, Skill};
use toolbind::{Builder, Code, Diagnostic, Registry, ServerRecord, SkillStore, Tool};

/// A third-party tool, which asks before it runs.
pub fn tool(server: &str, name: &str) -> Tool {
    Tool::from_fn(server, name, json!({"type": "object"}), |_, _| Ok("ran"))
        .outside(Default::default())
}

/// Sets a server. Without `tools`, they are not known yet.
pub fn serve(registry: &Registry, name: &str, package: Option<&str>, tools: Option<&[&str]>) {
    let record = ServerRecord::new(name, package);
    let clashes = if let Some(tools) = tools {
        let tools = tools.iter().map(|it| tool(name, it)).collect();
        registry.set_server(record, tools)
    } else {
        let record = record.pending(|| panic!("a server was started"));
        registry.set_server(record, vec![])
    };
    assert_eq!(clashes, []);
}

/// A few servers of each kind, on top of the builder's settings.
pub fn registry_from(builder: Builder) -> Registry {
    let read_text = tool("files", "read_text").with_title("Read");
    let registry = builder.tools([read_text]).build().unwrap();
    let git = ["status", "commit", "show_diff"];
    let github = ["create_issue", "get_issue", "list_projects"];
    serve(&registry, "git", None, Some(&git));
    serve(&registry, "github", None, Some(&github));
    serve(&registry, "gitlab", None, Some(&["create_issue"]));
    serve(&registry, "re-teams", Some("teams"), Some(&["team_list"]));
    serve(&registry, "web", None, Some(&["fetch", "天气"]));
    serve(&registry, "later", None, None);
    registry
}

/// The servers of [`registry_from`], with default settings.
pub fn registry() -> Registry {
    registry_from(Builder::default())
}

/// A temporary folder of files.
#[derive(Debug)]
pub struct Tree(TempDir);

impl Tree {
    /// Writes each text to its path.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let tree = Self(TempDir::new().unwrap());
        for (path, text) in files {
            tree.write(path, text);
        }
        tree
    }

    /// One skill, called `demo`. `fields` are more lines of frontmatter.
    pub fn demo(fields: &str, body: &str) -> Self {
        let text = format!("---\nname: demo\ndescription: A demo.\n{fields}\n---\n{body}");
        Self::new(&[("demo/SKILL.md", &text)])
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// A path inside the folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// Writes a file and any folders above it.
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    /// Makes `path` a symbolic link to `target`. Both are relative to the folder.
    #[cfg(unix)]
    pub fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    /// Loads the folder as a folder of skills.
    pub fn load(&self, registry: &Registry) -> SkillStore {
        let mut store = SkillStore::empty(registry);
        store.load(self.root());
        store
    }

    /// Loads the folder as a plugin, whose data folder is `/data`.
    pub fn load_plugin(&self, registry: &Registry) -> SkillStore {
        let mut store = SkillStore::empty(registry);
        let plugin = PluginFolder::open(self.root(), Path::new("/data")).unwrap();
        store.load_plugin(&plugin);
        store
    }
}

/// The first skill of a store that must have one.
pub fn first(store: &SkillStore) -> &Skill {
    store
        .skills()
        .next()
        .unwrap_or_else(|| panic!("no skill: {:?}", store.diagnostics()))
}

/// The names of a store's skills.
pub fn names(store: &SkillStore) -> Vec<&str> {
    store.skills().map(Skill::name).collect()
}

/// The code of each diagnostic.
pub fn codes(diagnostics: &[Diagnostic]) -> Vec<Code> {
    diagnostics.iter().map(|it| it.code).collect()
}

/// What `check` finds, apart from the plugins that other tests link into this program.
pub fn findings(store: &SkillStore) -> Vec<Diagnostic> {
    store
        .check()
        .into_iter()
        .filter(|it| it.code != "unlisted-plugin")
        .collect()
}

/// The first skill, prepared.
pub fn prepared(store: &SkillStore) -> String {
    store.prepare(first(store)).unwrap().body
}

/// The tools in the first skill's section, as `server/tool`.
pub fn bound(store: &SkillStore) -> Vec<String> {
    let skill = store.prepare(first(store)).unwrap();
    skill.bindings.iter().map(|it| it.path()).collect()
}
