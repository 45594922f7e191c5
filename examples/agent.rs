//! A complete agent for any OpenAI-compatible endpoint: skills, a tool budget, outside servers
//! from the usual configs, and approval on the terminal.
//!
//! ```sh
//! OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_MODEL=qwen3 \
//!     cargo run -p toolbind --example agent --features bridge,models
//! ```
//!
//! Type a request, or `/mcp-list`, `/mcp-reconnect NAME` or `/mcp-reload`.

use std::error::Error;
use std::sync::Arc;

use serde_json::{Value, json};
use toolbind::host::Sources;
use toolbind::models::{Format, Offer, Toolbox};
use toolbind::text::one_line;
use toolbind::{Caller, Context, Host, Registry};

/// Stops a model that calls tools without end.
const MAX_STEPS: usize = 25;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let model = Model::from_environment()?;
    let plugins = Registry::builder(toolbind::link![wordcount, date])
        .approver(|call, _| confirm(call.prompt()));
    let host = Host::load(plugins, Sources::standard()?)?;
    host.bridge().discover().await;
    for problem in host.problems() {
        eprintln!("{problem}");
    }
    let skills = Arc::new(host.skills()?);
    let toolbox = Toolbox::new(host.registry(), Format::OpenAi).with_tools(skills.tools());

    let system = format!("You are a helpful agent.\n\n{}", skills.catalog());
    let mut messages = vec![json!({"role": "system", "content": system})];
    while let Some(line) = read_line("> ".into()).await {
        if !line.starts_with("/mcp-") {
            take_turn(&model, &toolbox, &line, &mut messages).await?;
        } else if let Err(failure) = operate(&host, &line).await {
            eprintln!("{failure}");
        }
    }
    host.bridge().shutdown().await;
    Ok(())
}

/// Lets the model call tools until it has an answer to the user's request.
async fn take_turn(
    model: &Model,
    toolbox: &Toolbox,
    request: &str,
    messages: &mut Vec<Value>,
) -> Result<(), Box<dyn Error>> {
    messages.push(json!({"role": "user", "content": request}));
    let offer = toolbox.offer(request);
    // One context for each turn: a skill's grant ends with it.
    let context = Context::new(Caller::default());
    for _ in 0..MAX_STEPS {
        let response = model.complete(messages, &offer).await?;
        messages.extend(Format::OpenAi.turn(&response));
        let results = offer.answer(&response, &context).await;
        if results.is_empty() {
            let answer = response["choices"][0]["message"]["content"].as_str();
            for line in answer.unwrap_or_default().lines() {
                println!("{}", one_line(line));
            }
            break;
        }
        messages.extend(results);
    }
    Ok(())
}

/// Runs one of the `/mcp-` commands. Each ends with the list of servers.
async fn operate(host: &Host, line: &str) -> Result<(), toolbind::Diagnostic> {
    let (command, name) = line.split_once(' ').unwrap_or((line, ""));
    if command == "/mcp-reconnect" {
        let ask = async |question: &str| confirm(question.into()).await;
        host.bridge().reconnect(name.trim(), ask).await?;
    } else if command == "/mcp-reload" {
        for failure in host.reload().await? {
            eprintln!("{failure}");
        }
    }
    for server in host.bridge().list() {
        let name = one_line(&server.name);
        let tools = server.tools.unwrap_or(0);
        println!("{name}: {:?}, {tools} tools", server.status);
    }
    Ok(())
}

struct Model {
    url: String,
    name: String,
    key: String,
}

impl Model {
    fn from_environment() -> Result<Self, String> {
        let setting = |name: &str| std::env::var(name).map_err(|_| format!("set {name}"));
        Ok(Self {
            url: setting("OPENAI_BASE_URL")? + "/chat/completions",
            name: setting("OPENAI_MODEL")?,
            key: setting("OPENAI_API_KEY").unwrap_or_default(),
        })
    }

    async fn complete(
        &self,
        messages: &[Value],
        offer: &Offer<'_>,
    ) -> Result<Value, Box<dyn Error>> {
        let body = json!({"model": self.name, "messages": messages, "tools": offer.tools()});
        let request = toolbind::bridge::http_client()?.post(&self.url);
        let response = request.bearer_auth(&self.key).json(&body).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }
}

async fn read_line(prompt: String) -> Option<String> {
    eprint!("{prompt}");
    let reading = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok());
    reading.await.ok()?
}

async fn confirm(question: String) -> bool {
    let answer = read_line(format!("{question} [y/N] ")).await;
    answer.is_some_and(|answer| answer.trim() == "y")
}
