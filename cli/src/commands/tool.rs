//! `tool list`, `show`, `call`, `search` and `export`.

use std::io::Read;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::models::{Budget, Export, Format};
use toolbind::text::one_line;
use toolbind::{Approval, Caller, Catalog, Context, Host, ResolveError, Tool};
use toolbind_registry::schema::{is_required, properties};

use super::left_out::warn_of_left_out;
use crate::args::ToolCommand;
use crate::failure::Failure;
use crate::terminal::{
    Output, Terminal, diagnose_all, harmless, note, print, print_json, print_table, summary,
    with_progress,
};

/// As much as a served message may hold.
const MAX_STDIN_MIB: u64 = 32;

pub(super) async fn run(command: ToolCommand, host: &Host, output: Output) -> Result<(), Failure> {
    match command {
        ToolCommand::List => {
            let catalog = whole_catalog(host).await;
            note_denied(&catalog);
            list(catalog.tools().into_iter(), output)
        }
        ToolCommand::Search { query, limit } => {
            whole_catalog(host).await;
            let found = Budget::new(host.registry()).search(&query.join(" "), limit);
            list(found.iter(), output)
        }
        ToolCommand::Export { format, strict } => {
            let catalog = whole_catalog(host).await;
            export(&catalog, format, strict)
        }
        ToolCommand::Show { reference } => {
            let tool = find(host, &reference).await?;
            show(&host.registry().catalog(), &tool, output)
        }
        ToolCommand::Call {
            reference,
            mut arguments,
            user,
        } => {
            if arguments == "-" {
                arguments = read_stdin()?;
            }
            let tool = find(host, &reference).await?;
            let caller = user.as_deref().map(Caller::user).unwrap_or_default();
            call(host, &tool, &arguments, caller, output).await
        }
    }
}

/// Starts the servers whose tools are not known.
async fn whole_catalog(host: &Host) -> Arc<Catalog> {
    warn_of_left_out(host, with_progress(host, host.bridge().discover()).await);
    host.registry().catalog()
}

/// Starts only the server that the reference needs.
async fn find(host: &Host, reference: &str) -> Result<Arc<Tool>, Failure> {
    let found = with_progress(host, host.registry().find(reference)).await;
    if let Err(ResolveError::Unknown { .. }) = found {
        warn_of_left_out(host, Vec::new());
    }
    found.map_err(Failure::message)
}

fn note_denied(catalog: &Catalog) {
    let all: usize = catalog.servers().map(|server| server.tools().len()).sum();
    let denied = all - catalog.tools().len();
    if denied > 0 {
        note(format!("note: deny rules hide {denied} more"));
    }
}

fn list<'a>(tools: impl Iterator<Item = &'a Arc<Tool>>, output: Output) -> Result<(), Failure> {
    if output == Output::Json {
        return print_json(&tools.map(|tool| record(tool)).collect::<Value>());
    }
    let rows = tools.map(|tool| {
        let name = tool.binding().callable_name.clone();
        [name, summary(tool.description())]
    });
    print_table(["TOOL", "DESCRIPTION"], rows)
}

fn record(tool: &Tool) -> Value {
    let mut record = json!(tool.binding());
    record["description"] = tool.description().into();
    record["input_schema"] = tool.input_schema().into_owned();
    record
}

fn export(catalog: &Catalog, format: Format, strict: bool) -> Result<(), Failure> {
    let tools = catalog.tools().into_iter().map(Arc::as_ref);
    let export = Export::new(tools, format, strict);
    diagnose_all(&export.diagnostics);
    note(format!(
        "{} tools, about {} tokens in each request",
        export.definitions.len(),
        export.estimated_tokens()
    ));
    print_json(&export.definitions)
}

fn show(catalog: &Catalog, tool: &Tool, output: Output) -> Result<(), Failure> {
    let binding = tool.binding();
    let decision = catalog.decision(tool);
    let effect = decision.effect.to_string();
    let reason = decision.reason.to_string();
    if output == Output::Json {
        let mut record = record(tool);
        record["aliases"] = binding.aliases().into();
        record["annotations"] = json!(tool.annotations());
        record["output_schema"] = json!(tool.output_schema());
        record["policy"] = json!({"effect": effect, "reason": reason});
        return print_json(&record);
    }
    for (label, value) in [
        ("Callable name", &binding.callable_name),
        ("Capability ID", &binding.capability_id),
        ("Aliases", &binding.aliases().join(", ")),
        ("Policy", &format!("{effect}, by {reason}")),
    ] {
        print(&format!("{label:13}  {}\n", one_line(value)))?;
    }
    print(&format!("\n{}\n\n", harmless(tool.description())))?;
    print_arguments(&tool.input_schema())
}

fn print_arguments(schema: &Value) -> Result<(), Failure> {
    if properties(schema).next().is_none() {
        return print("It takes no arguments.\n");
    }
    let rows = properties(schema).map(|(name, field)| {
        let kind = match field.get("enum") {
            Some(choices) => choices.to_string(),
            None => field["type"].as_str().unwrap_or("see --json").into(),
        };
        let required = if is_required(schema, name) {
            "yes"
        } else {
            "no"
        };
        let description = summary(field["description"].as_str().unwrap_or_default());
        [name.clone(), kind, required.into(), description]
    });
    print_table(["ARGUMENT", "TYPE", "REQUIRED", "DESCRIPTION"], rows)
}

async fn call(
    host: &Host,
    tool: &Arc<Tool>,
    arguments: &str,
    caller: Caller,
    output: Output,
) -> Result<(), Failure> {
    let arguments = arguments.trim_start_matches('\u{feff}');
    let context = Context::new(caller)
        .with_client(Arc::new(Terminal))
        .with_approval(Approval::ByUser);
    let result = with_progress(host, host.registry().call_tool(tool, arguments, context)).await;
    match output {
        Output::Text if result.is_error => Err(Failure::Message(result.text())),
        Output::Text => print(&format!("{}\n", result.text().trim_end_matches('\n'))),
        Output::Json => {
            print_json(&result)?;
            if result.is_error {
                return Err(Failure::Reported);
            }
            Ok(())
        }
    }
}

fn read_stdin() -> Result<String, Failure> {
    let limit = MAX_STDIN_MIB << 20;
    let mut bytes = Vec::new();
    std::io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let message = format!("the arguments on stdin are over the limit of {MAX_STDIN_MIB} MiB");
        return Err(Failure::Message(message));
    }
    String::from_utf8(bytes).map_err(|_| Failure::message("the arguments on stdin are not UTF-8"))
}
