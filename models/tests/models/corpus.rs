//! Real catalogs and retrieval sets, and the providers' own SDK types.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use toolbind::Tool;
use toolbind::models::{Budget, Export, Format, Toolbox};
use toolbind_registry::schema::list;

use crate::calls::{answer, exchange};
use crate::{builder, rules};

fn corpus(folder: &str) -> PathBuf {
    toolbind_testbed::outside::shared("corpus").join(folder)
}

fn tool(server: &str, definition: &Value) -> Tool {
    let (name, schema) = (
        definition["name"].as_str().unwrap(),
        definition["inputSchema"].clone(),
    );
    Tool::from_fn(server, name, schema, |arguments, _| {
        Ok(arguments.to_string())
    })
    .with_description(definition["description"].as_str().unwrap_or_default())
    .outside(Default::default())
}

fn catalog_tools() -> Vec<Tool> {
    let entries = |folder| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|it| it.unwrap().path())
    };
    let mut files: Vec<_> = entries(corpus("catalogs")).flat_map(entries).collect();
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

#[test]
#[ignore = "needs the corpus"]
fn every_real_tool_exports_within_each_providers_rules() {
    let tools = catalog_tools();
    for (format, strict) in Format::ALL
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let export = Export::new(&tools, format, strict);
        let errors: Vec<_> = export
            .diagnostics
            .iter()
            .filter(|it| it.is_error())
            .collect();
        assert_eq!(
            rules::check(format, &export.definitions).len(),
            833,
            "{errors:#?}"
        );
        // Alone, a tool is not kept from strict mode by the request's limits.
        let alone = |tool| rules::check(format, &Export::new([tool], format, strict).definitions);
        let fitting = tools
            .iter()
            .flat_map(alone)
            .filter(|tool| tool.is_strict)
            .count();
        println!(
            "{format}, strict: {strict}: {fitting} fit strict mode, {} tokens",
            export.estimated_tokens()
        );
    }
}

#[tokio::test]
#[ignore = "needs the corpus"]
async fn no_real_tool_receives_a_null_that_strict_mode_added() {
    for tool in catalog_tools() {
        let (name, schema) = (
            tool.binding().callable_name.clone(),
            tool.input_schema().into_owned(),
        );
        let strict = rules::check(
            Format::OpenAi,
            &Export::new([&tool], Format::OpenAi, true).definitions,
        );
        let properties = schema["properties"]
            .as_object()
            .filter(|_| strict[0].is_strict);
        let added = properties.into_iter().flatten().filter(|(key, property)| {
            !list(&schema, "required").contains(&json!(key))
                && !property.to_string().contains("\"null\"")
        });
        let nulls = Value::from_iter(added.map(|(key, _)| (key, Value::Null)));
        let registry = builder([tool]).allow(&name).build().unwrap();
        let result = answer(
            &Toolbox::new(&registry, Format::OpenAi).strict(),
            &name,
            nulls,
        )
        .await;
        assert_eq!(result.text(), "{}", "{name}: {schema}");
    }
}

#[tokio::test]
#[ignore = "needs the corpus, and Python with the providers' SDKs"]
async fn definitions_and_results_pass_the_providers_own_types() {
    let (tools, mut requests) = (catalog_tools(), json!({}));
    for format in Format::ALL {
        let [plain, strict] =
            [false, true].map(|strict| Export::new(&tools, format, strict).definitions);
        requests[format.name()] =
            json!({"tools": ([plain, strict].concat()), "messages": exchange(format).await});
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, requests.to_string()).unwrap();
    let interop = std::env::var_os("TOOLBIND_INTEROP").expect("TOOLBIND_INTEROP is set");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/sdk_types.py");
    let python = Path::new(&interop).join("py/bin/python");
    assert!(
        Command::new(python)
            .arg(script)
            .arg(file.path())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
#[ignore = "needs the corpus"]
fn recall_reaches_that_of_a_tuned_bm25() {
    let mut short = Vec::new();
    for (set, floors) in [
        ("metatool", [62.5, 71.9]),
        ("bfcl_live_multiple", [89.9, 95.8]),
        ("livemcpbench", [38.4, 48.7]),
    ] {
        let lines = |file| -> Vec<Value> {
            let text = fs::read_to_string(corpus("retrieval").join(set).join(file)).unwrap();
            text.lines().map(|line| line.parse().unwrap()).collect()
        };
        let (definitions, queries) = (lines("tools.jsonl"), lines("queries.jsonl"));
        let tools: Vec<_> = definitions
            .iter()
            .map(|it| tool(it["server"].as_str().unwrap_or("s"), it))
            .collect();
        let names = tools
            .iter()
            .map(|tool| tool.binding().callable_name.clone());
        let ids: HashMap<_, _> = names.zip(definitions.iter().map(|it| &it["id"])).collect();
        let budget = Budget::new(&builder(tools).build().unwrap());
        let recall = |limit| {
            let share = |query: &Value| {
                let found = budget.search(query["query"].as_str().unwrap(), limit);
                let is_found = |id: &Value| {
                    found
                        .iter()
                        .any(|it| ids[&it.binding().callable_name] == id)
                };
                // The alternatives in a group count once.
                let mut hits: Vec<_> = list(query, "groups")
                    .iter()
                    .map(|it| it.as_array().unwrap().iter().any(is_found))
                    .collect();
                if hits.is_empty() {
                    hits.extend(list(query, "relevant").iter().map(is_found));
                }
                hits.iter().filter(|hit| **hit).count() as f64 / hits.len() as f64
            };
            100.0 * queries.iter().map(share).sum::<f64>() / queries.len() as f64
        };
        let [one, five, sixteen] = [1, 5, 16].map(recall);
        println!("{set}: {one:.2} / {five:.2} / {sixteen:.2}");
        short.extend((five < floors[0] || sixteen < floors[1]).then_some(set));
    }
    assert!(short.is_empty(), "{short:?}");
}
