//! A running tool: state, the caller, progress, cancellation, time limits and panics.

use std::future::pending;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use toolbind::{
    BoxFuture, Caller, Cancellation, Client, Context, Question, Registry, State, Tool, data, link,
    tool,
};
use toolbind_testbed::stage::assert_has;

use crate::calling::{call, call_in, demo, shown};

#[tool]
fn count(counter: State<AtomicU32>) -> u32 {
    counter.fetch_add(1, SeqCst)
}

#[tool]
fn whoami(context: &Context) -> String {
    context.progress(1.0, Some(2.0), Some("half"));
    format!("{:?}", context.caller().user)
}

#[data]
struct Age {
    years: u8,
}

#[tool]
async fn interview(context: &Context) -> toolbind::Result<Option<u8>> {
    let age = context.ask::<Age>("age", "How old?").await?;
    Ok(age.map(|age| age.years))
}

/// Adds one to the counter when it is dropped.
#[tool]
async fn hang(counter: State<AtomicU32>) {
    struct Witness(State<AtomicU32>);
    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    let _witness = Witness(counter);
    pending::<()>().await;
}

#[tool]
fn spin(context: &Context) -> &'static str {
    while !context.is_cancelled() {
        std::thread::yield_now();
    }
    "late"
}

#[tool]
fn explode() {
    panic!("at once")
}

#[tool]
async fn explode_later(code: u8) {
    tokio::task::yield_now().await;
    panic!("code {code}")
}

#[test]
fn state_is_shared_and_missing_state_stops_the_build_of_the_registry() {
    let registry = demo().build().unwrap();
    assert_eq!(call(&registry, "count", ""), "0");
    assert_eq!(call(&registry.clone(), "count", ""), "1");

    let error = Registry::new(link![crate]).unwrap_err().to_string();
    let parts = [
        "`demo/count` needs the state",
        "`demo/hang`",
        "state `Atomic",
        ".state(value)",
    ];
    assert_has(&error, &parts);
}

/// A client that records progress, and answers every question with an age of 7.
#[derive(Default)]
struct Window(Mutex<Vec<String>>);

impl Client for Window {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let line = format!("{done} {total:?} {message:?}");
        self.0.lock().unwrap().push(line);
    }

    fn request(&self, _: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async { Ok(json!({"action": "accept", "content": {"years": "7"}})) })
    }
}

#[test]
fn a_tool_sees_its_caller_and_reaches_the_client() {
    let registry = demo().build().unwrap();
    let window = Arc::new(Window::default());
    let context = Context::new(Caller::user("ada")).with_client(window.clone());
    let user = call_in(context.clone(), &registry, "whoami");
    assert_eq!(user, r#"Some("ada")"#);
    assert_eq!(*window.0.lock().unwrap(), [r#"1 Some(2.0) Some("half")"#]);
    assert_eq!(call_in(context, &registry, "interview"), "7");
    assert!(call(&registry, "interview", "").contains("this client cannot answer"));
}

#[tokio::test]
async fn cancelling_drops_a_running_tool_and_keeps_another_from_starting() {
    let registry = demo().build().unwrap();
    let cancellation = Cancellation::default();
    let context = Context::default().with_cancellation(cancellation.clone());
    let running = tokio::spawn({
        let registry = registry.clone();
        let context = context.clone();
        async move { registry.call_with("hang", "", context).await }
    });
    tokio::task::yield_now().await;
    cancellation.cancel();
    assert_eq!(
        shown(running.await.unwrap()),
        "error: the call of `mcp__demo__hang` was cancelled"
    );
    assert!(call_in(context, &registry, "count").ends_with("was cancelled"));
    // Dropping `hang` added one, and the cancelled `count` added nothing.
    assert_eq!(call(&registry, "count", ""), "1");
}

#[tokio::test]
async fn a_time_limit_drops_an_async_tool_and_discards_a_sync_tools_late_result() {
    let patient = Tool::new("own", "patient", json!({}), |_, _| async {
        tokio::time::sleep(Duration::from_millis(30)).await;
        Ok("in time")
    });
    let builder = demo().tools([patient.with_time_limit(Duration::MAX)]);
    let registry = builder
        .time_limit(Duration::from_millis(5))
        .build()
        .unwrap();
    for name in ["hang", "spin"] {
        let expected = format!("error: the call of `mcp__demo__{name}` ran past its time limit");
        assert_eq!(shown(registry.call(name, "").await), expected);
    }
    assert_eq!(shown(registry.call("patient", "").await), "in time");
}

#[tokio::test]
async fn a_panic_is_a_tool_error() {
    let registry = demo().build().unwrap();
    let expected = "error: the tool `mcp__demo__explode` panicked: at once";
    assert_eq!(call(&registry, "explode", "{}"), expected);
    let later = shown(registry.call("explode_later", r#"{"code":3}"#).await);
    assert_eq!(
        later,
        "error: the tool `mcp__demo__explode_later` panicked: code 3"
    );
}
