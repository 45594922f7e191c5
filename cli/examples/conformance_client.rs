//! The client that the official conformance suite drives. It uses only toolbind's public API, and
//! plays the user: it opens the login address and accepts the defaults of each form.

use std::error::Error;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolbind::bridge::http_client;
use toolbind::host::{Folders, Sources};
use toolbind::{Approval, BoxFuture, Client, Context, Host, Question, Tool, link};

const SERVER: &str = "suite";
/// A user gives up on a server that is never satisfied.
const MAX_LOGINS: usize = 3;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1);
    let url = url.ok_or("usage: conformance_client URL")?;
    let scenario = match std::env::var("MCP_CONFORMANCE_CONTEXT") {
        Ok(text) => serde_json::from_str(&text)?,
        Err(_) => Value::Null,
    };
    let home = tempfile::tempdir()?;
    let config = home.path().join("mcp.json");
    let entry = json!({"url": url, "oauth": oauth_settings(&scenario)});
    std::fs::write(&config, json!({"mcpServers": {SERVER: entry}}).to_string())?;
    let mut sources = Sources::new(home.path().into(), Folders::under(home.path()));
    sources.configs.push(config);
    let host = Host::load(link![], sources)?;

    let mut outcome = work(&host, &scenario).await;
    for _ in 0..MAX_LOGINS {
        if outcome
            .as_ref()
            .is_err_and(|it| it.contains("plugin login"))
        {
            host.bridge().login(SERVER, open_in_browser).await?;
            outcome = work(&host, &scenario).await;
        }
    }
    host.bridge().shutdown().await;
    Ok(outcome?)
}

fn oauth_settings(scenario: &Value) -> Value {
    let metadata = "https://conformance-test.local/client-metadata.json";
    let mut oauth = json!({"clientMetadataUrl": metadata});
    for (ours, theirs) in [("clientId", "client_id"), ("clientSecret", "client_secret")] {
        if let Some(value) = scenario.get(theirs) {
            oauth[ours] = value.clone();
        }
    }
    oauth
}

fn open_in_browser(address: &str) {
    tokio::spawn(browse(address.into()));
}

/// The suite's authorization servers agree at once, and redirect to the callback.
async fn browse(address: String) -> Result<(), Box<dyn Error + Send + Sync>> {
    let browser = http_client()?;
    let consent = browser.get(address).send().await?;
    let callback = consent.headers().get("location").ok_or("no redirect")?;
    browser.get(callback.to_str()?).send().await?;
    Ok(())
}

/// Makes the calls that the scenario names, or else calls every tool.
async fn work(host: &Host, scenario: &Value) -> Result<(), String> {
    let connected = host.bridge().connect(SERVER).await;
    connected.map_err(|error| error.to_string())?;
    // This scenario's server lists a tool, but takes no calls.
    if std::env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|it| it == "json-schema-ref-no-deref") {
        return Ok(());
    }
    let registry = host.registry();
    let catalog = registry.catalog();
    let calls = match scenario["toolCalls"].as_array() {
        Some(calls) => calls.clone(),
        None => catalog.tools().iter().map(|it| example_call(it)).collect(),
    };
    let mut outcome = Ok(());
    for call in calls {
        let reference = format!("{SERVER}/{}", call["name"].as_str().unwrap_or_default());
        let arguments = call["arguments"].to_string();
        let context = Context::default()
            .with_client(Arc::new(User))
            .with_approval(Approval::ByUser);
        let result = registry.call_with(&reference, &arguments, context).await;
        if result.is_error {
            outcome = Err(result.text());
        }
    }
    outcome
}

fn example_call(tool: &Tool) -> Value {
    let schema = tool.input_schema();
    let required = schema["required"].as_array().into_iter().flatten();
    let mut arguments = Map::new();
    for name in required.filter_map(Value::as_str) {
        let example = match schema["properties"][name]["type"].as_str() {
            Some("number" | "integer") => json!(2),
            Some("boolean") => json!(true),
            _ => json!("text"),
        };
        arguments.insert(name.into(), example);
    }
    json!({"name": tool.binding().raw_name, "arguments": arguments})
}

struct User;

impl Client for User {
    fn supports(&self, method: &str) -> bool {
        method == Question::ELICITATION
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        let fields = question.params["requestedSchema"]["properties"].as_object();
        let mut content = Map::new();
        for (name, field) in fields.into_iter().flatten() {
            if let Some(default) = field.get("default") {
                content.insert(name.clone(), default.clone());
            }
        }
        Box::pin(async move { Ok(json!({"action": "accept", "content": content})) })
    }
}
