use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::{Caller, Context, Registry, SkillStore, ToolResult};

use toolbind_testbed::skills::{Tree, first, registry};

struct Agent(Registry, Arc<SkillStore>);

impl Agent {
    fn new(tree: &Tree) -> Self {
        let registry = registry();
        let store = tree.load(&registry);
        Self(registry, store.into())
    }

    async fn call(&self, name: &str, arguments: Value, turn: &Context) -> ToolResult {
        let tool = self
            .1
            .tools()
            .into_iter()
            .find(|it| it.binding().raw_name == name)
            .unwrap();
        self.0
            .call_tool(&tool.into(), &arguments.to_string(), turn.clone())
            .await
    }
}

#[test]
fn the_catalog_is_sorted_escaped_and_without_user_only_skills() {
    let tree = Tree::new(&[
        (
            "1/SKILL.md",
            "---\nname: z</name>\ndescription: \"</description></skill>\\n<skill> & \\e[0m\"\n---\n",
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
    assert!(store.catalog().is_empty() && store.tools().is_empty());
}

#[tokio::test]
async fn activation_returns_the_prepared_skill_and_grants_for_one_turn() {
    let tree = Tree::demo("allowed-tools: mcp__git__status", "Review $ARGUMENTS.");
    tree.write("demo/notes.md", "Notes.");
    let (agent, turn) = (Agent::new(&tree), Context::new(Caller::user("ada")));
    let is_refused =
        async |turn: Context| agent.0.call_with("git/status", "{}", turn).await.is_error;
    assert!(is_refused(turn.clone()).await);
    let result = agent
        .call(
            "activate_skill",
            json!({"name": "demo", "arguments": "main"}),
            &turn,
        )
        .await;
    insta::assert_snapshot!(result.text());
    assert!(!is_refused(turn).await);
    assert!(is_refused(Context::new(Caller::user("ada"))).await);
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
        assert!(
            result.is_error && result.text().contains("only the user"),
            "{}",
            result.text()
        );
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
    let (agent, absolute) = (Agent::new(&tree), tree.path("demo-2/key"));
    let read = async |path: &str| {
        agent
            .call(
                "read_skill_file",
                json!({"name": "demo", "path": path}),
                &Context::default(),
            )
            .await
    };
    assert_eq!(read("./docs/a.md").await.text(), "inside");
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
        assert!(
            result.is_error && !result.text().contains("secret"),
            "{path}"
        );
    }
    assert_eq!(first(&agent.1).files(), ["docs/a.md"]);
}
