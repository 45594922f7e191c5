//! Each fault of an Agent Plugins 1.0 plugin costs what its spec says, and no more.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use toolbind::{Diagnostic, Host, link};
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::skills::names;
use toolbind_testbed::stage::assert_has;

const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
const SKILL: &str = "---\nname: good\ndescription: A skill.\nargument-hint: x\n---\n";

fn manifest() -> Value {
    json!({"$schema": format!("{SCHEMAS}/plugin.schema.json"), "name": "p"})
}

fn config() -> Value {
    let servers = json!({"good": {"type": "stdio", "command": "true"}});
    json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers})
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

/// The plugin `p`, with a skill and a server that are both called `good`.
fn plugin() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p/plugin.json", manifest());
    sandbox.write("p/mcp.json", config());
    sandbox.write("p/skills/good/SKILL.md", SKILL);
    sandbox.write("p/bin/my server", "");
    sandbox.write("outside/server", "");
    symlink("../outside", sandbox.path("p/out")).unwrap();
    sandbox
}

fn load(sandbox: &Sandbox) -> Host {
    let mut sources = sandbox.sources();
    sources.plugin_dirs.push(sandbox.path("p"));
    Host::load(link![], sources).unwrap()
}

/// The skills and then the servers that load, and the errors that `check` finds.
fn outcome(sandbox: &Sandbox) -> (Vec<String>, Vec<Diagnostic>) {
    let host = load(sandbox);
    let skills = host.skills().unwrap();
    let mut loaded: Vec<_> = names(&skills).into_iter().map(String::from).collect();
    loaded.extend(host.plan().servers.iter().map(|it| it.name.clone()));
    let mut errors = host.check().unwrap();
    errors.retain(Diagnostic::is_error);
    (loaded, errors)
}

#[track_caller]
fn assert_fault(sandbox: &Sandbox, left: &[&str], cause: &str) {
    let (loaded, errors) = outcome(sandbox);
    assert_eq!(loaded, left, "{cause}");
    assert_eq!(errors.len(), 1, "{cause}: {errors:?}");
    assert_has(&errors[0].message, &[cause]);
}

fn write_server(sandbox: &Sandbox, entry: Value) {
    let mut config = config();
    config["mcpServers"]["other"] = entry;
    sandbox.write("p/mcp.json", config);
}

fn program(key: &str, value: Value) -> Value {
    with(json!({"type": "stdio", "command": "true"}), key, value)
}

fn endpoint(key: &str, value: Value) -> Value {
    with(
        json!({"type": "sse", "url": "https://example.invalid"}),
        key,
        value,
    )
}

#[test]
fn a_bad_manifest_costs_the_plugin() {
    let sandbox = plugin();
    let mut faults = vec![
        ("$schema", json!(null)),
        (
            "$schema",
            json!("https://agent-plugins.org/schemas/2.0.0/plugin.schema.json"),
        ),
        ("version", json!(1)),
        ("author", json!("me")),
        ("author", json!({"phone": "1"})),
        ("keywords", json!([1])),
    ];
    for name in ["", "P", "-p", "p.", "a--b", "a..b", "a_b", &"p".repeat(65)] {
        faults.push(("name", json!(name)));
    }
    for (key, value) in faults {
        sandbox.write("p/plugin.json", with(manifest(), key, value));
        assert_fault(&sandbox, &[], &format!("`{key}` must"));
    }
}

#[test]
fn an_unknown_field_is_reported_and_means_nothing() {
    let sandbox = plugin();
    let inline = with(manifest(), "mcpServers", json!({"x": {"command": "true"}}));
    sandbox.write("p/plugin.json", with(inline, "extensions", json!([])));
    assert_eq!(
        outcome(&sandbox),
        (vec!["p:good".into(), "good".into()], vec![])
    );
    let warnings = format!("{:?}", load(&sandbox).plan().diagnostics);
    assert_has(
        &warnings,
        &["`mcpServers` is ignored", "`extensions` is ignored"],
    );
}

#[test]
fn a_fixed_place_must_be_of_its_kind_and_inside() {
    for (name, left, cause) in [
        ("plugin.json", &[][..], "leaves the plugin"),
        ("skills", &["good"], "must be a folder inside"),
        ("mcp.json", &["p:good"], "must be a file inside"),
    ] {
        let sandbox = plugin();
        let place = sandbox.path("p").join(name);
        std::fs::rename(&place, sandbox.path("moved")).unwrap();
        symlink("../moved", &place).unwrap();
        assert_fault(&sandbox, left, cause);
    }
    let sandbox = plugin();
    std::fs::remove_dir_all(sandbox.path("p/skills")).unwrap();
    sandbox.write("p/skills", SKILL);
    assert_fault(&sandbox, &["good"], "must be a folder");
}

#[test]
fn a_bad_top_of_the_config_costs_all_servers() {
    let sandbox = plugin();
    for (text, cause) in [
        (
            with(config(), "$schema", json!("other")).to_string(),
            "`$schema` must",
        ),
        (
            with(config(), "servers", json!({})).to_string(),
            "`servers` is not allowed",
        ),
        (
            with(config(), "mcpServers", json!([])).to_string(),
            "must be an object",
        ),
        (format!("// \"deny\"\n{}", config()), "cannot parse"),
    ] {
        sandbox.write("p/mcp.json", text);
        assert_fault(&sandbox, &["p:good"], cause);
    }
}

#[test]
fn a_bad_entry_costs_its_server() {
    let sandbox = plugin();
    let faults = [
        (json!({"command": "true"}), "`type` must"),
        (endpoint("type", json!("http")), "`type` must"),
        (
            program("url", json!("https://a.invalid")),
            "`url` is not allowed",
        ),
        (endpoint("env", json!({})), "`env` is not allowed"),
        (program("args", json!([1])), "`args` must"),
        (program("env", json!({"A": 1})), "`env` must be"),
        (
            program("env", json!({"PLUGIN_DATA": "/"})),
            "`env` must not set",
        ),
        (endpoint("url", json!("/mcp")), "absolute"),
        (
            endpoint("url", json!("http://example.invalid")),
            "use HTTPS",
        ),
        (
            endpoint("url", json!("https://me@example.invalid")),
            "no user",
        ),
        (
            endpoint("url", json!("https://example.invalid/#a")),
            "fragment",
        ),
        (
            endpoint("headers", json!({"A": "1", "a": "2"})),
            "is there twice",
        ),
        (
            endpoint("headers", json!({"A B": "1"})),
            "no valid HTTP header",
        ),
        (
            endpoint("headers", json!({"A": "1\n"})),
            "no valid HTTP header",
        ),
    ];
    for (entry, cause) in faults {
        write_server(&sandbox, entry);
        assert_fault(&sandbox, &["p:good", "good"], cause);
    }
}

#[test]
fn a_program_or_a_folder_that_is_not_the_plugins_costs_its_server() {
    let sandbox = plugin();
    let mut faults = Vec::new();
    for command in [
        "",
        "node a.js",
        "/bin/true",
        "../outside/server",
        "./out/server",
        "./bin",
    ] {
        faults.push((program("command", json!(command)), "`command` must"));
    }
    for cwd in [
        "bin",
        ".",
        "/",
        "./..",
        "./out",
        "./missing/../..",
        "${HOME}",
        "${PLUGIN_ROOT}x",
        "${PLUGIN_ROOT}/..",
        "${PLUGIN_DATA}/../other",
    ] {
        faults.push((program("cwd", json!(cwd)), "`cwd` must"));
    }
    for (entry, cause) in faults {
        write_server(&sandbox, entry);
        assert_fault(&sandbox, &["p:good", "good"], cause);
    }
}

#[test]
fn what_the_spec_allows_loads() {
    let sandbox = plugin();
    for entry in [
        program("command", json!("./bin/my server")),
        program("cwd", json!("./bin/..")),
        program("cwd", json!("${PLUGIN_ROOT}/bin")),
        program("cwd", json!("${PLUGIN_DATA}")),
        endpoint("url", json!("http://localhost:1/${A}")),
        endpoint("url", json!("http://[::1]:1")),
        endpoint("headers", json!({"X-Tenant": "a b"})),
    ] {
        write_server(&sandbox, entry.clone());
        let plan = load(&sandbox).plan();
        assert_eq!(plan.diagnostics, [], "{entry}");
        assert_eq!(plan.servers[1].entry.problem(), None, "{entry}");
    }
}

#[test]
fn a_folder_that_becomes_a_link_after_the_load_is_refused_at_the_start() {
    let sandbox = plugin();
    write_server(&sandbox, program("cwd", json!("./later")));
    let plan = load(&sandbox).plan();
    symlink("../outside", sandbox.path("p/later")).unwrap();
    let problem = plan.servers[1].entry.problem().unwrap();
    assert_has(&problem.to_string(), &["`cwd` must"]);
}

#[test]
fn a_skill_that_breaks_its_spec_is_skipped() {
    let sandbox = plugin();
    for (fields, cause) in [
        ("name: bad", "wants a `description`"),
        ("description: d", "wants a `name`"),
        ("name: else\ndescription: d", "equal its folder's"),
        ("name: bad\ndescription: Use when: x", "valid YAML"),
    ] {
        sandbox.write(
            "p/skills/bad/SKILL.md",
            format!("---\n{fields}\n---\nText."),
        );
        assert_fault(&sandbox, &["p:good", "good"], cause);
    }
}

#[test]
fn only_the_exact_place_holds_a_skill() {
    let sandbox = plugin();
    sandbox.write("p/skills/SKILL.md", SKILL.replace("good", "skills"));
    sandbox.write("p/skills/low/skill.md", SKILL.replace("good", "low"));
    let skills = load(&sandbox).skills().unwrap();
    assert_eq!(names(&skills), ["p:good"]);
    assert_eq!(skills.diagnostics().len(), 2);
}
