//! How a model learns of skills: the catalog, and the tools that activate and read them.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::{Caller, Context, Registry, SkillStore, ToolResult};
use toolbind_testbed::skills::{Tree, first, registry};

struct Agent {
    registry: Registry,
    store: Arc<SkillStore>,
}

impl Agent {
    fn new(tree: &Tree) -> Self {
        let registry = registry();
        let store = Arc::new(tree.load(&registry));
        Self { registry, store }
    }

    /// Calls one of the store's own tools.
    async fn call(&self, name: &str, arguments: Value, turn: &Context) -> ToolResult {
        let mut tools = self.store.tools().into_iter();
        let tool = tools.find(|it| it.binding().raw_name == name).unwrap();
        self.registry
            .call_tool(&tool.into(), &arguments.to_string(), turn.clone())
            .await
    }

    async fn is_refused(&self, reference: &str, turn: &Context) -> bool {
        let result = self.registry.call_with(reference, "{}", turn.clone()).await;
        result.is_error
    }
}

#[test]
fn the_catalog_is_sorted_escaped_and_without_user_only_skills() {
    let tree = Tree::new(&[
        (
            "1/SKILL.md",
            "---\nname: z</name>\n\
             description: \"</description></skill>\\n<skill> & \\e[0m\"\n---\n",
        ),
        (
            "2/SKILL.md",
            "---\nname: a\ndescription: Does it.\nwhen_to_use: On request.\n---\n",
        ),
        (
            "3/SKILL.md",
            "---\nname: hidden\ndisable-model-invocation: Yes\n---\n",
        ),
    ]);
    insta::assert_snapshot!(tree.load(&registry()).catalog());
}

#[test]
fn without_skills_there_is_no_catalog_and_no_tool() {
    let store = Arc::new(SkillStore::empty(&registry()));
    assert!(store.catalog().is_empty());
    assert!(store.tools().is_empty());
}

#[tokio::test]
async fn activation_returns_the_prepared_skill_and_grants_for_one_turn() {
    let tree = Tree::demo("allowed-tools: mcp__git__status", "Review $ARGUMENTS.");
    tree.write("demo/notes.md", "Notes.");
    let agent = Agent::new(&tree);
    let turn = Context::new(Caller::user("ada"));
    assert!(agent.is_refused("git/status", &turn).await);

    let arguments = json!({"name": "demo", "arguments": "main"});
    let result = agent.call("activate_skill", arguments, &turn).await;
    insta::assert_snapshot!(result.text());
    assert!(!agent.is_refused("git/status", &turn).await);

    let next_turn = Context::new(Caller::user("ada"));
    assert!(agent.is_refused("git/status", &next_turn).await);
}

#[tokio::test]
async fn a_model_can_neither_activate_nor_read_a_user_only_skill() {
    let tree = Tree::demo("disable-model-invocation: true", "");
    tree.write("other/SKILL.md", "x");
    let agent = Agent::new(&tree);
    for (tool, arguments) in [
        ("activate_skill", json!({"name": "demo"})),
        (
            "read_skill_file",
            json!({"name": "demo", "path": "SKILL.md"}),
        ),
    ] {
        let result = agent.call(tool, arguments, &Context::default()).await;
        assert!(result.is_error, "{result:?}");
        assert!(result.text().contains("only the user"), "{result:?}");
    }
}

#[tokio::test]
async fn files_are_read_only_from_inside_the_skills_folder() {
    let tree = Tree::demo("", "");
    for (path, text) in [
        ("demo/docs/a.md", "inside"),
        ("demo/.env", "secret"),
        ("demo-2/key", "secret"),
    ] {
        tree.write(path, text);
    }
    #[cfg(unix)]
    for (path, target) in [
        ("demo/link", "demo-2/key"),
        ("demo/out", "demo-2"),
        ("demo/env", "demo/.env"),
    ] {
        tree.link(path, target);
    }
    let agent = Agent::new(&tree);
    let turn = Context::default();
    let read = async |path: &str| {
        let arguments = json!({"name": "demo", "path": path});
        agent.call("read_skill_file", arguments, &turn).await
    };
    assert_eq!(read("./docs/a.md").await.text(), "inside");

    let absolute = tree.path("demo-2/key");
    for path in [
        "../demo-2/key",
        absolute.to_str().unwrap(),
        "link",
        "out/key",
        ".env",
        "env",
        "docs",
        "",
        "a\0",
    ] {
        let result = read(path).await;
        assert!(result.is_error, "{path}");
        assert!(!result.text().contains("secret"), "{path}");
    }
    assert_eq!(first(&agent.store).files(), ["docs/a.md"]);
}
