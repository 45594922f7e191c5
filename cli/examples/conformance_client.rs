//! The client that the official conformance suite drives. It uses only toolbind's public API, and
//! plays the user: it opens the login address and accepts the defaults of each form.

use std::error::Error;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolbind::bridge::{Bridge, Folders, Origin, ServerConfig, http_client};
use toolbind::{Approval, BoxFuture, Caller, Client, Context, Question, Registry, link};

const SERVER: &str = "suite";
/// A user gives up on a server that is never satisfied.
const MAX_LOGINS: usize = 3;

struct User;

impl Client for User {
    fn supports(&self, method: &str) -> bool {
        method == "elicitation/create"
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        let fields = question.params["requestedSchema"]["properties"].as_object();
        let content: Map<_, _> = (fields.into_iter().flatten())
            .filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())))
            .collect();
        Box::pin(async move { Ok(json!({"action": "accept", "content": content})) })
    }
}

/// The suite's authorization servers agree at once, and redirect to the callback.
async fn browse(address: String) -> Option<()> {
    let browser = http_client().ok()?;
    let consent = browser.get(address).send().await.ok()?;
    browser
        .get(consent.headers().get("location")?.to_str().ok()?)
        .send()
        .await
        .ok()
        .map(drop)
}

/// Makes the calls that the scenario names, or else calls every tool.
async fn work(bridge: &Bridge, registry: &Registry, scenario: &Value) -> Result<(), String> {
    bridge
        .connect(SERVER)
        .await
        .map_err(|failure| failure.message)?;
    // This scenario's server lists a tool, but takes no calls.
    if std::env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|it| it == "json-schema-ref-no-deref") {
        return Ok(());
    }
    let catalog = registry.catalog();
    let every_tool = catalog.tools().into_iter().map(|tool| {
        let schema = tool.input_schema();
        let example = |name: &str| match schema["properties"][name]["type"].as_str() {
            Some("number" | "integer") => json!(2),
            Some("boolean") => json!(true),
            _ => json!("text"),
        };
        let required = toolbind::schema::list(&schema, "required")
            .iter()
            .filter_map(Value::as_str);
        let arguments: Map<_, _> = required.map(|name| (name.into(), example(name))).collect();
        json!({"name": tool.binding().raw_name, "arguments": arguments})
    });
    let mut outcome = Ok(());
    for call in scenario["toolCalls"]
        .as_array()
        .cloned()
        .unwrap_or_else(|| every_tool.collect())
    {
        let reference = format!("{SERVER}/{}", call["name"].as_str().unwrap_or_default());
        let context = Context::new(Caller::default()).with_client(Arc::new(User));
        let (arguments, context) = (
            call["arguments"].to_string(),
            context.with_approval(Approval::ByUser),
        );
        let result = registry.call_with(&reference, &arguments, context).await;
        if result.is_error {
            outcome = Err(result.text().to_string());
        }
    }
    outcome
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args()
        .nth(1)
        .ok_or("usage: conformance_client URL")?;
    let scenario: Value = std::env::var("MCP_CONFORMANCE_CONTEXT")
        .map_or(Ok(Value::Null), |context| serde_json::from_str(&context))?;
    let mut oauth =
        json!({"clientMetadataUrl": "https://conformance-test.local/client-metadata.json"});
    for (ours, theirs) in [("clientId", "client_id"), ("clientSecret", "client_secret")] {
        scenario
            .get(theirs)
            .inspect(|&value| oauth[ours] = value.clone());
    }
    let home = tempfile::tempdir()?;
    let folder = || home.path().to_owned();
    let registry = Registry::new(link![])?;
    let bridge = Bridge::new(
        &registry,
        Folders {
            home: folder(),
            config: folder(),
            data: folder(),
        },
    );
    let entry = json!({"url": url, "oauth": oauth});
    bridge.add([ServerConfig::new(
        SERVER,
        entry,
        &folder().join("mcp.json"),
        Origin::User,
    )])?;

    let mut outcome = work(&bridge, &registry, &scenario).await;
    for _ in 0..MAX_LOGINS {
        if outcome
            .as_ref()
            .is_err_and(|failure| failure.contains("plugin login"))
        {
            bridge
                .login(SERVER, |address| drop(tokio::spawn(browse(address.into()))))
                .await?;
            outcome = work(&bridge, &registry, &scenario).await;
        }
    }
    bridge.shutdown().await;
    Ok(outcome?)
}
