//! Real catalogs and retrieval sets, and the providers' own SDK types.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use toolbind::Tool;
use toolbind::models::Strictness::{Plain, Strict};
use toolbind::models::{Budget, Export, Format, Strictness, Toolbox};
use toolbind_registry::schema::list;
use toolbind_testbed::outside::{interop, shared};

use crate::calls::{answer, exchange};
use crate::{builder, dialects, rules};

/// An outside tool that answers with the arguments that reached it.
fn tool(server: &str, definition: &Value) -> Tool {
    let name = definition["name"].as_str().unwrap();
    let description = definition["description"].as_str().unwrap_or_default();
    let schema = definition["inputSchema"].clone();
    let echo = Tool::from_fn(server, name, schema, |arguments, _| {
        Ok(arguments.to_string())
    });
    echo.with_description(description)
        .outside(Default::default())
}

/// What is in a folder. A file has nothing in it.
fn children(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::new();
    };
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn catalog_tools() -> Vec<Tool> {
    let mut files = Vec::new();
    for folder in children(&shared("corpus/catalogs")) {
        files.extend(children(&folder));
    }
    files.retain(|file| file.extension().is_some_and(|it| it == "json"));
    files.sort();

    let mut tools = Vec::new();
    for file in files {
        let catalog: Value = fs::read_to_string(file).unwrap().parse().unwrap();
        let server = catalog["server"].as_str().unwrap();
        tools.extend(list(&catalog, "tools").iter().map(|it| tool(server, it)));
    }
    assert_eq!(tools.len(), 833);
    tools
}

/// Whether a tool gets strict mode in a request of its own, where other tools use up no limit.
fn is_strict_alone(tool: &Tool, format: Format, strictness: Strictness) -> bool {
    let export = Export::new([tool], format, strictness);
    rules::check(format, &export.definitions)[0].is_strict
}

#[test]
#[ignore = "needs the corpus"]
fn every_real_tool_exports_within_each_providers_rules() {
    let tools = catalog_tools();
    for (format, strictness) in dialects() {
        let export = Export::new(&tools, format, strictness);
        let errors = Vec::from_iter(export.diagnostics.iter().filter(|it| it.is_error()));
        let checked = rules::check(format, &export.definitions);
        assert_eq!(checked.len(), 833, "{errors:#?}");

        let fitting = tools
            .iter()
            .filter(|tool| is_strict_alone(tool, format, strictness))
            .count();
        let tokens = export.estimated_tokens();
        println!("{format}, {strictness:?}: {fitting} fit strict mode, {tokens} tokens");
    }
}

/// A null for each optional property that takes none, as a model sends them in strict mode.
fn added_nulls(schema: &Value) -> Value {
    let mut nulls = json!({});
    let Some(properties) = schema["properties"].as_object() else {
        return nulls;
    };
    for (key, property) in properties {
        let is_required = list(schema, "required").contains(&json!(key));
        let takes_null = property.to_string().contains("\"null\"");
        if !is_required && !takes_null {
            nulls[key] = Value::Null;
        }
    }
    nulls
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn no_real_tool_receives_a_null_that_strict_mode_added() {
    for tool in catalog_tools() {
        let name = tool.binding().callable_name.clone();
        let schema = tool.input_schema().into_owned();
        let sent = if is_strict_alone(&tool, Format::OpenAi, Strict) {
            added_nulls(&schema)
        } else {
            json!({})
        };
        let registry = builder([tool]).allow(&name).build().unwrap();
        let toolbox = Toolbox::new(&registry, Format::OpenAi).strict();
        let result = answer(&toolbox, &name, sent).await;
        assert_eq!(result.text(), "{}", "{name}: {schema}");
    }
}

#[tokio::test]
#[ignore = "needs the corpus, and Python with the providers' SDKs"]
async fn definitions_and_results_pass_the_providers_own_types() {
    let tools = catalog_tools();
    let mut requests = json!({});
    for format in Format::ALL {
        let mut definitions = Export::new(&tools, format, Plain).definitions;
        definitions.extend(Export::new(&tools, format, Strict).definitions);
        let messages = exchange(format).await;
        requests[format.name()] = json!({"tools": definitions, "messages": messages});
    }
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, requests.to_string()).unwrap();

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/sdk_types.py");
    let mut python = Command::new(interop().join("py/bin/python"));
    let status = python.arg(script).arg(file.path()).status().unwrap();
    assert!(status.success());
}

fn json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// Tools, and queries that are labelled with the ids of the tools that they need.
struct RetrievalSet {
    budget: Budget,
    /// Each tool's id, by its callable name.
    ids: HashMap<String, Value>,
    queries: Vec<Value>,
}

impl RetrievalSet {
    fn load(name: &str) -> Self {
        let folder = shared("corpus/retrieval").join(name);
        let mut tools = Vec::new();
        let mut ids = HashMap::new();
        for definition in json_lines(&folder.join("tools.jsonl")) {
            let server = definition["server"].as_str().unwrap_or("s");
            let tool = tool(server, &definition);
            let callable_name = tool.binding().callable_name.clone();
            ids.insert(callable_name, definition["id"].clone());
            tools.push(tool);
        }
        Self {
            budget: Budget::new(&builder(tools).build().unwrap()),
            ids,
            queries: json_lines(&folder.join("queries.jsonl")),
        }
    }

    /// The mean over all queries, in percent.
    fn recall(&self, limit: usize) -> f64 {
        let shares = self.queries.iter().map(|it| self.share_found(it, limit));
        100.0 * shares.sum::<f64>() / self.queries.len() as f64
    }

    /// The share of a query's tools that are among the first `limit` results.
    fn share_found(&self, query: &Value, limit: usize) -> f64 {
        let mut found = Vec::new();
        for tool in self.budget.search(query["query"].as_str().unwrap(), limit) {
            found.push(&self.ids[&tool.binding().callable_name]);
        }
        let is_found = |id: &Value| found.contains(&id);

        // A group holds alternatives, and counts once.
        let mut hits = Vec::new();
        for group in list(query, "groups") {
            hits.push(group.as_array().unwrap().iter().any(is_found));
        }
        if hits.is_empty() {
            hits.extend(list(query, "relevant").iter().map(is_found));
        }
        let hit_count = hits.iter().filter(|hit| **hit).count();
        hit_count as f64 / hits.len() as f64
    }
}

#[test]
#[ignore = "needs the corpus"]
fn recall_reaches_that_of_a_tuned_bm25() {
    let mut below_floor = Vec::new();
    for (name, floor_at_five, floor_at_sixteen) in [
        ("metatool", 62.5, 71.9),
        ("bfcl_live_multiple", 89.9, 95.8),
        ("livemcpbench", 38.4, 48.7),
    ] {
        let set = RetrievalSet::load(name);
        let [one, five, sixteen] = [1, 5, 16].map(|limit| set.recall(limit));
        println!("{name}: {one:.2} / {five:.2} / {sixteen:.2}");
        if five < floor_at_five || sixteen < floor_at_sixteen {
            below_floor.push(name);
        }
    }
    assert!(below_floor.is_empty(), "{below_floor:?}");
}
