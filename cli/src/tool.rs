//! `tool list`, `show`, `call`, `search` and `export`.

use std::io::Read;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::host::Admission;
use toolbind::models::{Budget, Export};
use toolbind::text::{one_line, quoted};
use toolbind::{Approval, Caller, Context, Diagnostic, Host, ResolveError, Severity, Tool};

use crate::args::ToolCommand;
use crate::output::{Failure, Output, diagnose, harmless, note, summary};
use crate::terminal::{Terminal, with_progress};

/// As much as a served message may hold.
const MAX_STDIN_MIB: u64 = 32;

pub(crate) async fn run(command: ToolCommand, host: &Host, output: Output) -> Result<(), Failure> {
    let registry = host.registry();
    if !matches!(command, ToolCommand::Show { .. } | ToolCommand::Call { .. }) {
        warn_of(host, with_progress(host, host.bridge().discover()).await);
    }
    let catalog = registry.catalog();
    match command {
        ToolCommand::List => {
            let tools = catalog.tools();
            if let denied @ 1.. = catalog
                .servers()
                .map(|server| server.tools().len())
                .sum::<usize>()
                - tools.len()
            {
                note(format!("note: deny rules hide {denied} more"));
            }
            list(tools.into_iter(), output)
        }
        ToolCommand::Search { query, limit } => list(
            Budget::new(registry).search(&query.join(" "), limit).iter(),
            output,
        ),
        ToolCommand::Show { reference } => show(host, &*find(host, &reference).await?, output),
        ToolCommand::Export { format, strict } => {
            let export = Export::new(
                catalog.tools().into_iter().map(|tool| &**tool),
                format,
                strict,
            );
            export.diagnostics.iter().for_each(diagnose);
            note(format!(
                "{} tools, about {} tokens in each request",
                export.definitions.len(),
                export.estimated_tokens()
            ));
            output.value(&export.definitions)
        }
        ToolCommand::Call {
            reference,
            arguments,
            user,
        } => {
            let arguments = if arguments == "-" {
                read_stdin()?
            } else {
                arguments
            };
            let tool = find(host, &reference).await?;
            let context = Context::new(user.as_deref().map(Caller::user).unwrap_or_default());
            let context = context
                .with_client(Arc::new(Terminal))
                .with_approval(Approval::ByUser);
            let result = with_progress(
                host,
                registry.call_tool(&tool, arguments.trim_start_matches('\u{feff}'), context),
            )
            .await;
            match (output.json, result.is_error) {
                (true, _) => output.value(&result)?,
                (false, false) => {
                    output.text(&(result.text().trim_end_matches('\n').to_owned() + "\n"))?
                }
                (false, true) => return Err(result.text().into()),
            }
            if result.is_error {
                Err(Failure::Reported)
            } else {
                Ok(())
            }
        }
    }
}

fn read_stdin() -> Result<String, Failure> {
    let (mut bytes, limit) = (Vec::new(), MAX_STDIN_MIB << 20);
    if std::io::stdin().take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(
            format!("the arguments on stdin are over the limit of {MAX_STDIN_MIB} MiB").into(),
        );
    }
    String::from_utf8(bytes)
        .map_err(|_| String::from("the arguments on stdin are not UTF-8").into())
}

/// Says which servers and tools are left out. They cost only themselves, so these are warnings.
pub(crate) fn warn_of(host: &Host, failures: Vec<Diagnostic>) {
    for mut problem in failures.into_iter().chain(
        host.bridge()
            .list()
            .into_iter()
            .flat_map(|server| server.diagnostics),
    ) {
        problem.severity = Severity::Warning;
        diagnose(&problem);
    }
    note_unapproved(host);
}

pub(crate) fn note_unapproved(host: &Host) {
    for (server, _) in host
        .plan()
        .servers
        .iter()
        .filter(|(_, admission)| *admission == Admission::Unapproved)
    {
        note(format!(
            "note: the project's server {} is off until you run `toolbind plugin approve` for it",
            quoted(&server.name)
        ));
    }
}

async fn find(host: &Host, reference: &str) -> Result<Arc<Tool>, ResolveError> {
    let found = with_progress(host, host.registry().find(reference)).await;
    if let Err(ResolveError::Unknown { .. }) = found {
        warn_of(host, Vec::new());
    }
    found
}

fn record(tool: &Tool) -> Value {
    let mut record = json!(tool.binding());
    record["description"] = tool.description().into();
    record["input_schema"] = tool.input_schema().into_owned();
    record
}

fn list<'a>(tools: impl Iterator<Item = &'a Arc<Tool>>, output: Output) -> Result<(), Failure> {
    if output.json {
        return output.value(&tools.map(|tool| record(tool)).collect::<Value>());
    }
    output.table(
        ["TOOL", "DESCRIPTION"],
        tools.map(|tool| {
            [
                tool.binding().callable_name.clone(),
                summary(tool.description()),
            ]
        }),
    )
}

fn show(host: &Host, tool: &Tool, output: Output) -> Result<(), Failure> {
    let (binding, decision) = (tool.binding(), host.registry().catalog().decision(tool));
    let mut record = record(tool);
    record["aliases"] = binding.aliases().into();
    record["annotations"] = json!(tool.annotations());
    record["output_schema"] = json!(tool.output_schema());
    record["policy"] =
        json!({"effect": decision.effect.to_string(), "reason": decision.reason.to_string()});
    if output.json {
        return output.value(&record);
    }
    let facts = [
        ("Callable name", binding.callable_name.clone()),
        ("Capability ID", binding.capability_id.clone()),
        ("Aliases", binding.aliases().join(", ")),
        (
            "Policy",
            format!("{}, by {}", decision.effect, decision.reason),
        ),
    ];
    let facts: String = facts
        .iter()
        .map(|(label, value)| format!("{label:13}  {}\n", one_line(value)))
        .collect();
    output.text(&format!("{facts}\n{}\n\n", harmless(tool.description())))?;
    let schema = &record["input_schema"];
    let row = |(name, field): (&String, &Value)| {
        let kind = field.get("enum").map_or_else(
            || field["type"].as_str().unwrap_or("see --json").into(),
            Value::to_string,
        );
        let is_required = toolbind::schema::list(schema, "required")
            .iter()
            .any(|required| required == name);
        [
            name.clone(),
            kind,
            if is_required { "yes" } else { "no" }.into(),
            summary(field["description"].as_str().unwrap_or_default()),
        ]
    };
    match schema["properties"]
        .as_object()
        .filter(|fields| !fields.is_empty())
    {
        Some(fields) => output.table(
            ["ARGUMENT", "TYPE", "REQUIRED", "DESCRIPTION"],
            fields.iter().map(row),
        ),
        None => output.text("It takes no arguments.\n"),
    }
}
