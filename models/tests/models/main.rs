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
use toolbind::models::{Export, Format, Strictness};
use toolbind::{Builder, Diagnostic, Linked, Registry, Tool};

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

/// Each format, without and with strict mode.
fn dialects() -> Vec<(Format, Strictness)> {
    let mut dialects = Vec::new();
    for format in Format::ALL {
        dialects.push((format, Strictness::Plain));
        dialects.push((format, Strictness::Strict));
    }
    dialects
}

/// What became of one schema.
struct Exported {
    schema: Value,
    is_strict: bool,
    diagnostics: Vec<Diagnostic>,
}

/// Exports one schema and holds it to the provider's rules.
fn exported(schema: &Value, format: Format, strictness: Strictness) -> Exported {
    let export = Export::new([&echo("t", schema.clone())], format, strictness);
    let definition = rules::check(format, &export.definitions).remove(0);
    Exported {
        schema: definition.schema,
        is_strict: definition.is_strict,
        diagnostics: export.diagnostics,
    }
}

/// A line of `code: message` for each diagnostic.
fn messages(diagnostics: &[Diagnostic]) -> String {
    let line = |it: &Diagnostic| format!("{}: {}\n", it.code, it.message);
    diagnostics.iter().map(line).collect()
}
