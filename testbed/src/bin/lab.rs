//! A server whose tools misbehave, wait and ask on demand, beside the wordcount plugin.
//!
//! It serves stdio, or with `--http` or `--mounted` a free loopback port, whose address it prints.
//!
//! | Flag | Effect |
//! |---|---|
//! | `--mounted` | The endpoint is one route of an axum app. |
//! | `--blind` | That app does not tell the endpoint who connects. |
//! | `--broker` | Only the broker is listed. |
//! | `--many` | There are 1,000 prompts, which fill two pages exactly. |
//! | `--shared-key` | Request state is signed with a fixed key, as replicas would do. |
//! | `--token` | Requests need the bearer token `secret`. |
//! | `--users` | Requests need the header `x-user`, which names the caller. |
//! | `--json-only` | HTTP sends no event streams. |

use std::error::Error;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use serde_json::{Value, json};
use toolbind::models::Budget;
use toolbind::server::{Http, Prompt, Refusal, Resource, Server};
use toolbind::{Caller, Content, Context, LogLevel, Registry, Result, Tool};

toolbind::plugin!(server = "lab");
toolbind::skill!("skills/tuning/SKILL.md");

const PAUSE: Duration = Duration::from_millis(2);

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
    tokio::time::sleep(PAUSE).await;
    "x".repeat(bytes)
}

/// Report three steps.
#[toolbind::tool]
fn steps(context: &Context) {
    context.log(LogLevel::Debug, "unheard");
    context.log(LogLevel::Warning, "heard");
    for step in 1..=3 {
        context.progress(step.into(), Some(3.0), Some("step"));
    }
}

/// Writes `<gate>.entered` when its tool starts, and `<gate>.left` however the tool ends.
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
        tokio::time::sleep(PAUSE * 10).await;
    }
    Ok(())
}

/// Block a thread until a file exists.
#[toolbind::tool]
fn block(gate: &str, context: &Context) -> Result<()> {
    let _footprint = Footprint::enter(gate)?;
    while !Path::new(gate).exists() && !context.is_cancelled() {
        std::thread::sleep(PAUSE);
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
    match order {
        Some(order) => Ok(format!("{} {drink}", order.cups)),
        None => Ok("nothing".into()),
    }
}

/// Report more than a stream holds, and then ask for an order.
#[toolbind::tool]
async fn ramble(context: &Context) -> Result<String> {
    for _ in 0..300 {
        context.log(LogLevel::Warning, "and another thing");
    }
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

/// A tool that adds the tool `sprout`, and says how many additions were refused.
fn grow(registry: Registry) -> Tool {
    let tool = Tool::from_fn("extra", "grow", json!({}), move |_, _| {
        let sprout = Tool::from_fn("extra", "sprout", json!({}), |_, _| Ok(()));
        let clashes = registry.add([sprout]);
        Ok(format!("{} refused", clashes.len()))
    });
    tool.with_description("Add the tool `sprout`.")
}

/// Panics before it has made its future.
fn crashing_prompt() -> Prompt {
    let render = |_, _| -> std::future::Ready<_> { panic!("on purpose") };
    Prompt::new("crash", "Panics.", &[], render)
}

/// Panics inside its future.
fn crashing_resource() -> Resource {
    Resource::new("lab://crash", "Panics.", "text/plain", async |_, _| {
        tokio::time::sleep(PAUSE).await;
        panic!("on purpose")
    })
}

fn notes() -> Resource {
    let template = "lab://notes/{name}";
    Resource::new(template, "A note.", "text/plain", async |values, _| {
        Ok(values["name"].clone().into())
    })
}

fn server() -> Result<Server, Box<dyn Error>> {
    let registry = Registry::builder(toolbind::link![crate, wordcount])
        .ask("lab/guarded")
        .build()?;
    let clashes = registry.add([grow(registry.clone())]);
    assert!(clashes.is_empty());
    let mut server = Server::new(registry.clone())
        .prompt(crashing_prompt())
        .resource(crashing_resource())
        .resource(notes());
    if has("--many") {
        for number in 0..997 {
            let name = format!("filler-{number}");
            server = server.prompt(Prompt::new(&name, "Empty.", &[], async |_, _| Ok(vec![])));
        }
    }
    if has("--broker") {
        let broker = Arc::new(Budget::new(&registry).broker());
        server = server.listing(move || vec![broker.clone()]);
    }
    if has("--fragile") {
        server = server.listing(|| panic!("the listing is broken"));
    }
    if has("--odd-schema") {
        let odd = Tool::from_fn("lab", "odd", json!({"type": "string"}), |_, _| Ok(()));
        assert!(registry.add([odd]).is_empty());
    }
    if has("--shared-key") {
        server = server.signing_key(b"shared by replicas")?;
    }
    Ok(server)
}

fn caller(headers: &HeaderMap) -> Result<Caller, Refusal> {
    match headers.get("x-user").and_then(|user| user.to_str().ok()) {
        Some(user) => Ok(Caller::user(user)),
        None => Err(Refusal::new(StatusCode::UNAUTHORIZED, "who?")),
    }
}

fn http(server: Server) -> Http {
    let mut http = server
        .http()
        .no_auth()
        .allow_host("tools.test")
        .allow_origin("https://app.test");
    if has("--token") {
        http = http.token("secret");
    }
    if has("--users") {
        http = http.authenticate(|request| std::future::ready(caller(&request.headers)));
    }
    if has("--json-only") {
        http = http.json_only();
    }
    http
}

fn serve_mounted(http: Http, listener: TcpListener) -> std::io::Result<()> {
    let app = Router::new()
        .route("/", get(async || "home"))
        .route_service("/mcp", http.into_service());
    listener.set_nonblocking(true)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        if has("--blind") {
            return axum::serve(listener, app).await;
        }
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        axum::serve(listener, app).await
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = server()?;
    if !has("--http") && !has("--mounted") {
        return Ok(server.run_stdio()?);
    }
    let http = http(server);
    let listener = http.bind(([127, 0, 0, 1], 0).into())?;
    println!("{}", listener.local_addr()?);
    if has("--http") {
        http.run(listener)?;
    } else {
        serve_mounted(http, listener)?;
    }
    Ok(())
}
