//! A marketplace's root stands for its plugins.

use serde_json::{Value, json};
use toolbind::{Code, Diagnostic, Host, link};
use toolbind_host::point_check_at;
use toolbind_testbed::sandbox::{Sandbox, USER_CONFIG};
use toolbind_testbed::skills::{codes, names};
use toolbind_testbed::stage::assert_has;

const CLAUDE: &str = "m/.claude-plugin/marketplace.json";
const CODEX: &str = "m/.agents/plugins/marketplace.json";

fn write_skill(sandbox: &Sandbox, folder: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let text = format!("---\nname: {name}\ndescription: A skill.\n---\nText.");
    sandbox.write(&format!("{folder}/SKILL.md"), text);
}

fn load(sandbox: &Sandbox, folders: &[&str]) -> Host {
    let mut sources = sandbox.sources();
    sources.plugin_dirs = folders.iter().map(|it| sandbox.path(it)).collect();
    Host::load(link![], sources).unwrap()
}

fn checking(sandbox: &Sandbox, folder: &str) -> Host {
    let mut sources = sandbox.sources();
    point_check_at(&[sandbox.path(folder)], &mut sources);
    Host::load(link![], sources).unwrap()
}

fn plugins(host: &Host) -> Vec<String> {
    host.plan()
        .plugins
        .iter()
        .map(|it| it.name.clone())
        .collect()
}

fn servers(host: &Host) -> Vec<String> {
    let plan = host.plan();
    let mut servers = Vec::new();
    for server in &plan.servers {
        servers.push(format!(
            "{}/{}",
            server.package.as_ref().unwrap(),
            server.name
        ));
    }
    servers
}

fn problems(host: &Host) -> Vec<Diagnostic> {
    host.plan().diagnostics.clone()
}

fn server(name: &str) -> Value {
    json!({name: {"command": "true"}})
}

#[test]
fn each_form_of_a_local_source_loads_once() {
    let sandbox = Sandbox::new();
    let entries = json!([
        {"name": "a", "source": "a"},
        {"name": "listed-b", "source": "./plugins/b"},
        {"name": "c", "source": {"source": "github", "repo": "x/c"}},
    ]);
    sandbox.write(
        CLAUDE,
        json!({"metadata": {"pluginRoot": "./plugins"}, "plugins": entries}),
    );
    let local = |name: &str| json!({"source": "local", "path": format!("./plugins/{name}")});
    let entries = ["a", "b", "c"].map(|name| json!({"name": name, "source": local(name)}));
    sandbox.write(CODEX, json!({"plugins": entries}));
    sandbox.write(
        "m/plugins/b/.claude-plugin/plugin.json",
        json!({"name": "b"}),
    );
    sandbox.write(
        "m/plugins/c/.codex-plugin/plugin.json",
        json!({"name": "c"}),
    );
    for name in ["a", "b", "c", "unlisted"] {
        write_skill(&sandbox, &format!("m/plugins/{name}/skills/s"));
    }
    for folders in [&["m"][..], &["m", "m/plugins/b", "m"], &["."]] {
        let host = load(&sandbox, folders);
        assert_eq!(plugins(&host), ["a", "b", "c"]);
        assert_eq!(names(&host.skills().unwrap()), ["a:s", "b:s", "c:s"]);
        assert_eq!(problems(&host), []);
    }
}

#[test]
fn plugins_that_share_a_folder_take_their_own_parts_of_it() {
    let sandbox = Sandbox::new();
    let entries = json!([
        {"name": "a", "source": "./", "strict": false, "skills": ["./skills/x", "./skills/y"]},
        {"name": "b", "source": "./", "skills": "./skills/y", "commands": "./do.md",
         "mcpServers": server("own")},
    ]);
    sandbox.write(CLAUDE, json!({"plugins": entries}));
    sandbox.write("m/.mcp.json", server("shared"));
    sandbox.write("m/do.md", "Do it.");
    for name in ["x", "y", "z"] {
        write_skill(&sandbox, &format!("m/skills/{name}"));
    }
    let host = load(&sandbox, &["m"]);
    assert_eq!(
        names(&host.skills().unwrap()),
        ["a:x", "a:y", "b:do", "b:y"]
    );
    assert_eq!(servers(&host), ["a/shared", "b/own"]);

    let checked = checking(&sandbox, "m").skills().unwrap();
    assert_eq!(names(&checked), ["a:x", "a:y", "b:do", "b:y", "z"]);

    sandbox.write(USER_CONFIG, json!({"disabledPlugins": ["a"]}));
    let host = load(&sandbox, &["m"]);
    assert_eq!(servers(&host), ["a/shared", "b/shared", "b/own"]);
}

#[test]
fn an_entry_adds_to_the_manifest_unless_it_is_not_strict() {
    let sandbox = Sandbox::new();
    let manifest = json!({"name": "p", "mcpServers": server("manifest")});
    sandbox.write("m/p/.claude-plugin/plugin.json", manifest);
    write_skill(&sandbox, "m/p/skills/usual");
    write_skill(&sandbox, "m/p/more/extra");
    let mut entry =
        json!({"name": "p", "source": "./p", "skills": "./more", "mcpServers": server("entry")});
    sandbox.write(CLAUDE, json!({"plugins": [entry]}));
    let host = load(&sandbox, &["m"]);
    assert_eq!(servers(&host), ["p/manifest", "p/entry"]);
    assert_eq!(names(&host.skills().unwrap()), ["p:extra", "p:usual"]);

    entry["strict"] = false.into();
    sandbox.write(CLAUDE, json!({"plugins": [entry]}));
    let host = load(&sandbox, &["m"]);
    assert_eq!(servers(&host), ["p/entry"]);
    assert_eq!(names(&host.skills().unwrap()), ["p:extra"]);
    assert_has(&problems(&host)[0].message, &["are ignored"]);
}

#[test]
fn a_root_may_be_a_plugin_too_whether_or_not_it_lists_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("m/.codex-plugin/plugin.json", json!({"name": "top"}));
    write_skill(&sandbox, "m/below/skills/s");
    let below = json!({"name": "below", "source": "./below"});
    let itself = json!({"name": "top", "source": {"source": "url", "url": "./"}});
    for entries in [json!([below]), json!([below, itself])] {
        sandbox.write(CODEX, json!({"plugins": entries}));
        let host = load(&sandbox, &["m"]);
        assert_eq!(plugins(&host), ["below", "top"]);
        assert_eq!(problems(&host), []);
    }
}

#[test]
fn one_warning_names_all_that_would_have_to_be_fetched() {
    let sandbox = Sandbox::new();
    let entries = json!([
        {"name": "b\u{1b}", "source": {"source": "npm", "package": "b"}},
        {"name": "a", "source": "https://example.invalid/a.git"},
    ]);
    sandbox.write(CLAUDE, json!({"plugins": entries}));
    let host = checking(&sandbox, "m");
    assert!(plugins(&host).is_empty());
    assert_eq!(codes(&problems(&host)), [Code::UnfetchedPlugin]);
    assert_has(&problems(&host)[0].message, &[": `a`, `b\\u{1b}`"]);
}

#[test]
fn a_bad_entry_costs_only_itself() {
    let sandbox = Sandbox::new();
    write_skill(&sandbox, "outside/skills/s");
    write_skill(&sandbox, "m/good/skills/s");
    sandbox.write("m/broken/.claude-plugin/plugin.json", "{");
    std::os::unix::fs::symlink("../outside", sandbox.path("m/link")).unwrap();
    let from = |source: Value| json!({"name": "bad", "source": source});
    for (entry, cause) in [
        (from(json!("../outside")), "is outside the marketplace"),
        (from(json!("./link")), "is outside the marketplace"),
        (from(json!(sandbox.path("outside"))), "is outside"),
        (from(json!("./missing")), "`./missing` is no folder"),
        (from(json!("./broken")), "not valid JSON"),
        (from(json!(1)), "its `source` must be"),
        (from(json!({"source": "local"})), "has no `path`"),
        (json!("text"), "number 2: it has no `name`"),
        (json!({"name": "good", "source": "./"}), "an earlier one"),
    ] {
        let good = json!({"name": "good", "source": "./good"});
        sandbox.write(CLAUDE, json!({"plugins": [good, entry]}));
        let host = load(&sandbox, &["m"]);
        assert_eq!(plugins(&host), ["good"]);
        let error = problems(&host).into_iter().find(Diagnostic::is_error);
        assert_has(&error.unwrap().message, &[cause]);
    }
    for (text, cause) in [("{", "cannot parse"), ("[]", "`plugins` must be a list")] {
        sandbox.write(CLAUDE, text);
        assert_has(&problems(&load(&sandbox, &["m"]))[0].message, &[cause]);
    }
}

#[test]
fn a_link_may_lead_to_another_plugins_skill_but_not_out_of_the_marketplace() {
    let sandbox = Sandbox::new();
    let entries = ["a", "b"].map(|name| json!({"name": name, "source": name}));
    sandbox.write(CLAUDE, json!({"plugins": entries}));
    write_skill(&sandbox, "m/a/skills/s");
    write_skill(&sandbox, "m/b/skills/own");
    write_skill(&sandbox, "far");
    for (target, link) in [("m/a/skills/s", "m/b/skills/s"), ("far", "m/b/skills/far")] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    let skills = load(&sandbox, &["m"]).skills().unwrap();
    assert_eq!(names(&skills), ["a:s", "b:own", "b:s"]);
    assert_eq!(codes(skills.diagnostics()), [Code::UnreadableSkill]);
}
