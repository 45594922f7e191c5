//! A server whose tools misbehave, wait and ask on demand, beside the wordcount plugin.
//!
//! It serves stdio, or with `--http` or `--mounted` a free loopback port, whose address it prints.
//! The other flags are `--broker`, `--many`, `--shared-key`, `--token`, `--users` and `--json-only`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use toolbind::server::{Http, Prompt, Refusal, Resource, Server};
use toolbind::{Caller, Content, Context, LogLevel, Registry, Result, Tool};

toolbind::plugin!(server = "lab");
toolbind::skill!("skills/tuning/SKILL.md");

const GLANCE: Duration = Duration::from_millis(2);

/// Repeat a text.
#[toolbind::tool(read_only, title = "Echo")]
fn echo(text: String) -> String {
    text
}

/// Add two numbers.
#[toolbind::tool]
fn add(left: u32, right: Option<i64>) -> i64 {
    i64::from(left) + right.unwrap_or_default()
}

#[toolbind::data]
struct Parcel {
    content: Value,
    label: Option<String>,
    count: usize,
}

/// Wrap any value.
#[toolbind::tool]
fn wrap(content: Value, label: Option<String>) -> Parcel {
    Parcel {
        content,
        label,
        count: 1,
    }
}

/// Give back any value, or none.
#[toolbind::tool]
fn maybe(content: Option<Value>) -> Option<Value> {
    content
}

/// Give a block of each kind.
#[toolbind::tool]
fn blocks() -> Vec<Content> {
    vec![
        Content::text("text"),
        Content::image([0xff], "image/png"),
        Content::audio([0xff], "audio/wav"),
        Content::resource("lab://bytes", "application/octet-stream", [0xff]),
        Content::link("lab://notes/a", "a"),
    ]
}

/// Panic.
#[toolbind::tool]
fn crash() {
    panic!("on purpose");
}

/// Print to stdout.
#[toolbind::tool]
fn chatter() {
    println!("noise");
}

/// Give a long text, after a pause.
#[toolbind::tool]
async fn pour(bytes: usize) -> String {
    tokio::time::sleep(GLANCE).await;
    "x".repeat(bytes)
}

/// Report three steps.
#[toolbind::tool]
fn steps(context: &Context) {
    context.log(LogLevel::Debug, "unheard");
    context.log(LogLevel::Warning, "heard");
    (1..=3).for_each(|step| context.progress(step.into(), Some(3.0), Some("step")));
}

/// Leaves the file `<gate>.left` when its tool ends, however it ends.
struct Footprint(PathBuf);

impl Footprint {
    fn enter(gate: &str) -> Result<Self> {
        std::fs::write(format!("{gate}.entered"), "")?;
        Ok(Self(format!("{gate}.left").into()))
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        let _ = std::fs::write(&self.0, "");
    }
}

/// Wait until a file exists.
#[toolbind::tool]
async fn wait(gate: String) -> Result<()> {
    let _footprint = Footprint::enter(&gate)?;
    while !Path::new(&gate).exists() {
        tokio::time::sleep(GLANCE * 10).await;
    }
    Ok(())
}

/// Block a thread until a file exists.
#[toolbind::tool]
fn block(gate: &str, context: &Context) -> Result<()> {
    let _footprint = Footprint::enter(gate)?;
    while !Path::new(gate).exists() && !context.is_cancelled() {
        std::thread::sleep(GLANCE);
    }
    Ok(())
}

#[toolbind::data]
struct Order {
    cups: u8,
    note: Option<String>,
}

/// Ask the user for an order.
#[toolbind::tool]
async fn order(drink: String, context: &Context) -> Result<String> {
    context.progress(0.0, None, None);
    let order = context.ask::<Order>("order", "How many?").await?;
    Ok(order.map_or("nothing".into(), |order| format!("{} {drink}", order.cups)))
}

/// Report more than a stream holds, and then ask for an order.
#[toolbind::tool]
async fn ramble(context: &Context) -> Result<String> {
    (0..300).for_each(|_| context.log(LogLevel::Warning, "and another thing"));
    order("tea".into(), context).await
}

/// Asks by default.
#[toolbind::tool(destructive)]
fn wipe() {}

/// Asks by a rule.
#[toolbind::tool]
fn guarded() {}

/// Name the caller.
#[toolbind::tool]
fn whoami(context: &Context) -> String {
    context.caller().user.as_deref().unwrap_or("nobody").into()
}

fn has(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}

fn server() -> Result<Server, Box<dyn std::error::Error>> {
    let registry = Registry::builder(toolbind::link![crate, wordcount])
        .ask("lab/guarded")
        .build()?;
    let grown = registry.clone();
    let grow = Tool::from_fn("extra", "grow", json!({}), move |_, _| {
        let sprout = Tool::from_fn("extra", "sprout", json!({}), |_, _| Ok(()));
        Ok(format!("{} refused", grown.add([sprout]).len()))
    });
    assert!(
        registry
            .add([grow.with_description("Add the tool `sprout`.")])
            .is_empty()
    );
    let mut server = Server::new(registry.clone())
        .prompt(Prompt::new(
            "crash",
            "Panics.",
            &[],
            |_, _| -> std::future::Ready<_> { panic!("on purpose") },
        ))
        .resource(Resource::new(
            "lab://crash",
            "Panics.",
            "text/plain",
            async |_, _| {
                tokio::time::sleep(GLANCE).await;
                panic!("on purpose")
            },
        ))
        .resource(Resource::new(
            "lab://notes/{name}",
            "A note.",
            "text/plain",
            async |values, _| Ok(values["name"].clone().into()),
        ));
    for number in 0..if has("--many") { 997 } else { 0 } {
        server = server.prompt(Prompt::new(
            &format!("filler-{number}"),
            "Empty.",
            &[],
            async |_, _| Ok(vec![]),
        ));
    }
    if has("--broker") {
        let broker = std::sync::Arc::new(toolbind::models::Budget::new(&registry).broker());
        server = server.listing(move || vec![broker.clone()]);
    }
    Ok(if has("--shared-key") {
        server.signing_key(b"shared by replicas")?
    } else {
        server
    })
}

fn http(server: Server) -> Http {
    let mut http = server
        .http()
        .allow_host("tools.test")
        .allow_origin("https://app.test");
    if has("--token") {
        http = http.token("secret");
    }
    if has("--users") {
        http = http.authenticate(|request| {
            let user = request
                .headers
                .get("x-user")
                .and_then(|user| user.to_str().ok());
            std::future::ready(
                user.map(Caller::user)
                    .ok_or(Refusal::new(StatusCode::UNAUTHORIZED, "who?")),
            )
        });
    }
    if has("--json-only") {
        http.json_only()
    } else {
        http
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if !has("--http") && !has("--mounted") {
        return Ok(server()?.run_stdio()?);
    }
    let http = http(server()?);
    let listener = http.bind(([127, 0, 0, 1], 0).into())?;
    println!("{}", listener.local_addr()?);
    if has("--http") {
        return Ok(http.run(listener)?);
    }
    let app = axum::Router::new()
        .route("/", axum::routing::get(async || "home"))
        .route_service("/mcp", http.into_service());
    listener.set_nonblocking(true)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        if has("--blind") {
            return Ok(axum::serve(listener, app).await?);
        }
        Ok(axum::serve(
            listener,
            app.into_make_service_with_connect_info::<std::net::SocketAddr>(),
        )
        .await?)
    })
}
