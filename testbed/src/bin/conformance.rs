//! The tools, prompts and resources that the official conformance suite asks of a server.
//! It serves HTTP on a free loopback port, and prints the address.

use std::time::Duration;

use serde_json::{Value, json};
use toolbind::server::{Prompt, Resource, Server};
use toolbind::{Builder, Content, Context, LogLevel, Question, Registry, Result, Tool, ToolOutput};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const PAUSE: Duration = Duration::from_millis(50);

fn tool<F, T>(name: &str, run: impl Fn(Value, Context) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<T>> + Send + 'static,
    T: ToolOutput,
{
    Tool::new("test", &format!("test_{name}"), json!({}), run).with_description("A fixture.")
}

fn image() -> Content {
    Content::image(PNG, "image/png")
}

fn fixed_tools() -> impl Iterator<Item = Tool> {
    let embedded = || Content::resource("test://embedded-resource", "text/plain", "Embedded.");
    let results = [
        ("simple_text", vec![Content::text("Some text.")]),
        ("image_content", vec![image()]),
        (
            "audio_content",
            vec![Content::audio(b"RIFF\0\0\0\0WAVE", "audio/wav")],
        ),
        ("embedded_resource", vec![embedded()]),
        (
            "multiple_content_types",
            vec![Content::text("Three kinds:"), image(), embedded()],
        ),
    ];
    results
        .into_iter()
        .map(|(name, blocks)| tool(name, move |_, _| std::future::ready(Ok(blocks.clone()))))
}

fn form(key: &str, field: &str, kind: &str) -> Question {
    let schema =
        json!({"type": "object", "properties": {field: {"type": kind}}, "required": [field]});
    Question::form(key, &format!("Give the {field}."), schema)
}

fn sampling(key: &str) -> Question {
    let message = json!({"role": "user", "content": {"type": "text", "text": "Say something."}});
    Question::new(
        key,
        "sampling/createMessage",
        json!({"messages": [message], "maxTokens": 100}),
    )
}

fn roots() -> Question {
    Question::new("client_roots", "roots/list", json!({}))
}

/// Tools that put their questions one after another, and repeat the answers.
fn asking_tools() -> impl Iterator<Item = Tool> {
    let fields = |properties| {
        Question::form(
            "form",
            "Fill this in.",
            json!({"type": "object", "properties": properties}),
        )
    };
    let defaults = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    let (plain, titled) = (
        json!(["option1", "option2", "option3"]),
        [1, 2, 3].map(|n| json!({"const": format!("value{n}"), "title": format!("Choice {n}")})),
    );
    let enums = json!({
        "untitledSingle": {"type": "string", "enum": plain},
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["A", "B", "C"]},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": plain}},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    let (name, confirm) = (
        || form("user_name", "name", "string"),
        || form("confirm", "ok", "boolean"),
    );
    let scripts = [
        ("sampling", vec![sampling("text")]),
        ("missing_capability", vec![sampling("text")]),
        ("elicitation", vec![form("user", "username", "string")]),
        ("streaming_elicitation", vec![name()]),
        ("elicitation_sep1034_defaults", vec![fields(defaults)]),
        ("elicitation_sep1330_enums", vec![fields(enums)]),
        ("input_required_result_elicitation", vec![name()]),
        (
            "input_required_result_sampling",
            vec![sampling("capital_question")],
        ),
        ("input_required_result_list_roots", vec![roots()]),
        ("input_required_result_request_state", vec![confirm()]),
        ("input_required_result_tampered_state", vec![confirm()]),
        (
            "input_required_result_multi_round",
            vec![
                form("step1", "name", "string"),
                form("step2", "color", "string"),
            ],
        ),
    ];
    scripts.into_iter().map(|(name, questions)| {
        tool(name, move |_, context| {
            let questions = questions.clone();
            async move {
                let mut answers = Vec::new();
                for question in questions {
                    answers.push(context.request(question).await?);
                }
                Ok(format!("state-ok: {}", json!(answers)))
            }
        })
    })
}

async fn log_steps(_: Value, context: Context) -> Result<()> {
    for step in ["started", "working", "finished"] {
        context.log(LogLevel::Info, step);
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}

fn other_tools(registry: &Registry) -> [Tool; 8] {
    let registry = registry.clone();
    let mirrored = json!({"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    [
        Tool::from_fn("test", "test_mirrored", mirrored, |_, _| Ok(()))
            .with_description("A fixture."),
        tool("error_handling", async |_, _| {
            Err::<(), _>("this tool always fails".into())
        }),
        tool("tool_with_logging", log_steps),
        tool("logging_tool", log_steps),
        tool("tool_with_progress", async |_, context| {
            for done in [0.0, 50.0, 100.0] {
                context.progress(done, Some(100.0), None);
                tokio::time::sleep(PAUSE).await;
            }
            Ok(())
        }),
        tool(
            "input_required_result_multiple_inputs",
            async |_, context| {
                let name = context.request(form("user_name", "name", "string"));
                let answers = tokio::try_join!(
                    name,
                    context.request(sampling("greeting")),
                    context.request(roots())
                )?;
                Ok(json!(answers).to_string())
            },
        ),
        tool("input_required_result_capabilities", async |_, context| {
            let questions = [form("user_name", "name", "string"), sampling("greeting")];
            let question = questions
                .into_iter()
                .find(|question| context.supports(&question.method));
            Ok(context
                .request(question.ok_or("the client takes no questions")?)
                .await?
                .to_string())
        }),
        tool("trigger_tool_change", move |_, _| {
            let name = format!("added_{}", registry.catalog().tools().len());
            assert!(registry.add([tool(&name, async |_, _| Ok(()))]).is_empty());
            async { Ok(()) }
        }),
    ]
}

fn prompts() -> [Prompt; 5] {
    let about = "A fixture.";
    [
        Prompt::new("test_simple_prompt", about, &[], async |_, _| {
            Ok(vec![Content::text("Hello.")])
        }),
        Prompt::new(
            "test_prompt_with_arguments",
            about,
            &["arg1", "arg2"],
            async |values, _| {
                Ok(vec![Content::text(format!(
                    "{} and {}",
                    values["arg1"], values["arg2"]
                ))])
            },
        ),
        Prompt::new(
            "test_prompt_with_embedded_resource",
            about,
            &["resourceUri"],
            async |values, _| {
                Ok(vec![Content::resource(
                    &values["resourceUri"],
                    "text/plain",
                    "Embedded.",
                )])
            },
        ),
        Prompt::new("test_prompt_with_image", about, &[], async |_, _| {
            Ok(vec![image(), Content::text("Describe it.")])
        }),
        Prompt::new(
            "test_input_required_result_prompt",
            about,
            &[],
            async |_, context| {
                let answer = context
                    .request(form("user_context", "context", "string"))
                    .await?;
                Ok(vec![Content::text(answer.to_string())])
            },
        ),
    ]
}

fn resources() -> [Resource; 4] {
    let about = "A fixture.";
    [
        Resource::new("test://static-text", about, "text/plain", async |_, _| {
            Ok("Some text.".into())
        }),
        Resource::new(
            "test://watched-resource",
            about,
            "text/plain",
            async |_, _| Ok("Watched.".into()),
        ),
        Resource::new("test://static-binary", about, "image/png", async |_, _| {
            Ok(PNG.into())
        }),
        Resource::new(
            "test://template/{id}/data",
            about,
            "application/json",
            async |values, _| Ok(json!(values).to_string().into()),
        ),
    ]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = Builder::default()
        .tools(fixed_tools().chain(asking_tools()))
        .build()?;
    assert!(registry.add(other_tools(&registry)).is_empty());
    let server = Server::new(registry).naming(|binding| Some(binding.raw_name.clone()));
    let server = prompts().into_iter().fold(server, Server::prompt);
    let http = resources()
        .into_iter()
        .fold(server, Server::resource)
        .http();
    let listener = http.bind(([127, 0, 0, 1], 0).into())?;
    println!("{}", listener.local_addr()?);
    Ok(http.run(listener)?)
}
