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
use toolbind::models::{Format, Toolbox};
use toolbind::text::one_line;
use toolbind::{Caller, Context, Host, Registry};

/// Stops a model that calls tools without end.
const MAX_STEPS: usize = 25;

async fn read_line(prompt: String) -> Option<String> {
    eprint!("{prompt}");
    tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok())
        .await
        .ok()?
}

async fn confirm(question: String) -> bool {
    read_line(format!("{question} [y/N] "))
        .await
        .is_some_and(|answer| answer.trim() == "y")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let setting = |name: &str| std::env::var(name).map_err(|_| format!("set {name}"));
    let (url, model) = (
        setting("OPENAI_BASE_URL")? + "/chat/completions",
        setting("OPENAI_MODEL")?,
    );
    let key = setting("OPENAI_API_KEY").unwrap_or_default();

    let plugins = Registry::builder(toolbind::link![wordcount, date])
        .approver(|call, _| confirm(call.prompt()));
    let host = Host::load(plugins, Sources::standard()?)?;
    host.bridge()
        .discover()
        .await
        .iter()
        .for_each(|failure| eprintln!("{failure}"));
    let skills = Arc::new(host.skills()?);
    let toolbox = Toolbox::new(host.registry(), Format::OpenAi).with_tools(skills.tools());
    let client = toolbind::bridge::http_client()?;

    let mut messages = vec![
        json!({"role": "system", "content": format!("You are a helpful agent.\n\n{}", skills.catalog())}),
    ];
    while let Some(line) = read_line("> ".into()).await {
        if line.starts_with("/mcp-") {
            operate(&host, &line)
                .await
                .unwrap_or_else(|failure| eprintln!("{failure}"));
            continue;
        }
        messages.push(json!({"role": "user", "content": line}));
        // One context for each turn: a skill's grant ends with it.
        let (offer, context) = (toolbox.offer(&line), Context::new(Caller::default()));
        for _ in 0..MAX_STEPS {
            let request = json!({"model": model, "messages": messages, "tools": offer.tools()});
            let response: Value = client
                .post(&url)
                .bearer_auth(&key)
                .json(&request)
                .send()
                .await?
                .error_for_status()?
                .json()
                .await?;
            messages.extend(Format::OpenAi.turn(&response));
            let results = offer.answer(&response, &context).await;
            if results.is_empty() {
                let answer = response["choices"][0]["message"]["content"]
                    .as_str()
                    .unwrap_or_default();
                answer
                    .lines()
                    .for_each(|line| println!("{}", one_line(line)));
                break;
            }
            messages.extend(results);
        }
    }
    host.bridge().shutdown().await;
    Ok(())
}

async fn operate(host: &Host, line: &str) -> Result<(), toolbind::Diagnostic> {
    match line.split_once(' ').unwrap_or((line, "")) {
        ("/mcp-reconnect", name) => {
            _ = host
                .bridge()
                .reconnect(name.trim(), async |question| confirm(question.into()).await)
                .await?
        }
        ("/mcp-reload", _) => host
            .reload()
            .await?
            .iter()
            .for_each(|failure| eprintln!("{failure}")),
        _ => {}
    }
    for server in host.bridge().list() {
        println!(
            "{}: {:?}, {} tools",
            one_line(&server.name),
            server.status,
            server.tools.unwrap_or(0)
        );
    }
    Ok(())
}
