//! The tools that the suite calls. Each name gets the prefix `test_`.

use std::time::Duration;

use serde_json::{Value, json};
use toolbind::{Content, Context, LogLevel, Question, Registry, Result, Tool, ToolOutput};

use crate::content::{DESCRIPTION, embedded, image};
use crate::questions::{confirmation, defaults, enums, form, roots, sampling, user_name};

const PAUSE: Duration = Duration::from_millis(50);

pub(crate) fn with_fixed_results() -> [Tool; 5] {
    let audio = Content::audio(b"RIFF\0\0\0\0WAVE", "audio/wav");
    let resource = embedded("test://embedded-resource");
    let mixed = vec![Content::text("Three kinds:"), image(), resource.clone()];
    [
        giving("simple_text", vec![Content::text("Some text.")]),
        giving("image_content", vec![image()]),
        giving("audio_content", vec![audio]),
        giving("embedded_resource", vec![resource]),
        giving("multiple_content_types", mixed),
    ]
}

pub(crate) fn with_questions() -> [Tool; 12] {
    let capital = sampling("capital_question");
    let two_steps = vec![
        form("step1", "name", "string"),
        form("step2", "color", "string"),
    ];
    [
        asking("sampling", vec![sampling("text")]),
        asking("missing_capability", vec![sampling("text")]),
        asking("elicitation", vec![form("user", "username", "string")]),
        asking("streaming_elicitation", vec![user_name()]),
        asking("elicitation_sep1034_defaults", vec![defaults()]),
        asking("elicitation_sep1330_enums", vec![enums()]),
        asking("input_required_result_elicitation", vec![user_name()]),
        asking("input_required_result_sampling", vec![capital]),
        asking("input_required_result_list_roots", vec![roots()]),
        asking("input_required_result_request_state", vec![confirmation()]),
        asking("input_required_result_tampered_state", vec![confirmation()]),
        asking("input_required_result_multi_round", two_steps),
    ]
}

pub(crate) fn others(registry: &Registry) -> [Tool; 8] {
    [
        mirrored(),
        tool("error_handling", fail),
        tool("tool_with_logging", log_steps),
        tool("logging_tool", log_steps),
        tool("tool_with_progress", report_progress),
        tool("input_required_result_multiple_inputs", ask_three_at_once),
        tool("input_required_result_capabilities", ask_what_is_supported),
        adding_tools_to(registry.clone()),
    ]
}

fn tool<F, T>(name: &str, run: impl Fn(Value, Context) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<T>> + Send + 'static,
    T: ToolOutput,
{
    Tool::new("test", &format!("test_{name}"), json!({}), run).with_description(DESCRIPTION)
}

fn giving(name: &str, blocks: Vec<Content>) -> Tool {
    tool(name, move |_, _| std::future::ready(Ok(blocks.clone())))
}

/// A tool that puts its questions one after another, and repeats the answers.
fn asking(name: &str, questions: Vec<Question>) -> Tool {
    tool(name, move |_, context| {
        ask_in_turn(questions.clone(), context)
    })
}

/// A tool with an argument that the client must repeat in an HTTP header.
fn mirrored() -> Tool {
    let schema = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    Tool::from_fn("test", "test_mirrored", schema, |_, _| Ok(())).with_description(DESCRIPTION)
}

fn adding_tools_to(registry: Registry) -> Tool {
    tool("trigger_tool_change", move |_, _| {
        let name = format!("added_{}", registry.catalog().tools().len());
        let clashes = registry.add([tool(&name, async |_, _| Ok(()))]);
        assert!(clashes.is_empty());
        async { Ok(()) }
    })
}

async fn fail(_: Value, _: Context) -> Result<()> {
    Err("this tool always fails".into())
}

async fn log_steps(_: Value, context: Context) -> Result<()> {
    for step in ["started", "working", "finished"] {
        context.log(LogLevel::Info, step);
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

async fn report_progress(_: Value, context: Context) -> Result<()> {
    for done in [0.0, 50.0, 100.0] {
        context.progress(done, Some(100.0), None);
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

async fn ask_in_turn(questions: Vec<Question>, context: Context) -> Result<String> {
    let mut answers = Vec::new();
    for question in questions {
        answers.push(context.request(question).await?);
    }
    Ok(format!("state-ok: {}", json!(answers)))
}

async fn ask_three_at_once(_: Value, context: Context) -> Result<String> {
    let answers = tokio::try_join!(
        context.request(user_name()),
        context.request(sampling("greeting")),
        context.request(roots()),
    )?;
    Ok(json!(answers).to_string())
}

async fn ask_what_is_supported(_: Value, context: Context) -> Result<String> {
    for question in [user_name(), sampling("greeting")] {
        if context.supports(&question.method) {
            let answer = context.request(question).await?;
            return Ok(answer.to_string());
        }
    }
    Err("the client takes no questions".into())
}
