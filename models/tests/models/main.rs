//! Provider formats, search and the tool budget.

mod budget;
mod calls;
mod corpus;
mod generated;
mod rules;
mod schemas;
mod search;
mod strict;

use serde_json::{Value, json};
use toolbind::models::{Export, Format};
use toolbind::{Builder, Linked, Registry, Tool};

/// A tool that answers with the arguments that reached it.
fn echo(name: &str, schema: Value) -> Tool {
    Tool::from_fn("demo", name, schema, |arguments, _| {
        Ok(arguments.to_string())
    })
}

fn builder(tools: impl IntoIterator<Item = Tool>) -> Builder {
    Registry::builder(Linked::default()).tools(tools)
}

/// The schema of an object with these optional properties.
fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// Exports one schema and holds it to the provider's rules.
fn exported(schema: &Value, format: Format, strict: bool) -> (rules::Definition, Export) {
    let export = Export::new([&echo("t", schema.clone())], format, strict);
    (rules::check(format, &export.definitions).remove(0), export)
}

fn messages(export: &Export) -> String {
    let line = |it: &toolbind::Diagnostic| format!("{}: {}\n", it.code, it.message);
    export.diagnostics.iter().map(line).collect()
}
