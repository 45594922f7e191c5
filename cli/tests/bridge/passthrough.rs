//! What passes between a caller and a server: on each transport, in each generation, and through a gateway.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolbind::{Approval, BoxFuture, Cancellation, Client, Context, Question};

use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, call, eventually, tools};

/// Answers each question, and gives up once it has heard three reports.
#[derive(Default)]
pub struct User {
    reports: Mutex<Vec<f64>>,
    has_had_enough: Cancellation,
}

impl Client for User {
    fn progress(&self, done: f64, _: Option<f64>, _: Option<&str>) {
        let mut reports = self.reports.lock().unwrap();
        reports.push(done);
        if reports.len() == 3 {
            self.has_had_enough.cancel();
        }
    }

    fn supports(&self, _: &str) -> bool {
        true
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        let name = format!("{} Ann", question.params["message"].as_str().unwrap());
        Box::pin(async move { Ok(json!({"action": "accept", "content": {"name": name}})) })
    }
}

async fn everything_passes(route: &str, generation: &str) {
    let sandbox = Sandbox::new();
    let mut entry = match route {
        "http" => sandbox.http_script("s", generation),
        _ => sandbox.script("s", generation),
    };
    if route == "gateway" {
        let config = sandbox.write("gateway.json", json!({"s": entry}));
        let args = json!(["serve", "--server", "s", "--config", config]);
        let env = json!({"HOME": sandbox.path("home"), "XDG_DATA_HOME": sandbox.path("data")});
        entry = json!({"command": env!("CARGO_BIN_EXE_toolbind"), "args": args, "env": env});
    }
    sandbox.configure(json!({"s": entry}));
    let host = sandbox.host();

    let blocks = json!([
        {"type": "text", "text": "a", "annotations": {"audience": ["user"], "priority": 0.3}},
        {"type": "image", "data": "AA==", "mimeType": "image/png"},
        {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "a://b", "blob": "AA=="}},
        {"type": "resource_link", "uri": "a://b", "name": "b"},
    ]);
    for result in [
        json!({"content": blocks, "structuredContent": {"n": 1}, "isError": false, "_meta": {"x/y": 1}}),
        json!({"content": [{"type": "hologram", "beams": 3}], "isError": true, "_meta": {"x/y": 1}}),
    ] {
        assert_eq!(
            json!(call(&host, "s/echo", json!({"result": result})).await),
            result
        );
    }
    for result in [
        json!({}),
        json!({"answer": 42}),
        json!({"tools": []}),
        json!({"content": "text"}),
    ] {
        let failure = call(&host, "s/echo", json!({"result": result})).await;
        assert!(failure.is_error, "{result}");
        assert_has(&failure.text(), &["sent a result that"]);
    }

    let user = Arc::new(User::default());
    let context = Context::default()
        .with_approval(Approval::ByUser)
        .with_client(user.clone());
    let answer = host
        .registry()
        .call_with("s/ask", "{}", context.clone())
        .await;
    assert_eq!(answer.text(), r#"{"name":"Who? Ann"}"#);

    let context = context.with_cancellation(user.has_had_enough.clone());
    assert!(
        host.registry()
            .call_with("s/progress", r#"{"hang": true}"#, context)
            .await
            .is_error
    );
    assert_eq!(*user.reports.lock().unwrap(), [1.0, 2.0, 3.0]);
    // Stateless HTTP cancels by hanging up.
    if (route, generation) != ("http", "modern") {
        sandbox.await_event("s", "notifications/cancelled");
    }

    sandbox.await_event("s", "holding changes");
    call(&host, "s/grow", json!({})).await;
    eventually("the new list", || {
        tools(&host, "s").contains(&"grown".into())
    });
    assert!(!tools(&host, "s").contains(&"look".into()));
    assert_eq!(call(&host, "s/grown", json!({})).await.text(), "grown {}");
    host.bridge().shutdown().await;
}

macro_rules! on_each_route {
    ($($name:ident: $route:literal $generation:literal,)*) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            everything_passes($route, $generation).await;
        }
    )*};
}

on_each_route! {
    everything_passes_over_stdio_after_a_handshake: "stdio" "",
    everything_passes_over_stateless_stdio: "stdio" "modern",
    everything_passes_over_http_after_a_handshake: "http" "",
    everything_passes_over_stateless_http: "http" "modern",
    everything_passes_through_a_gateway_to_a_handshake_server: "gateway" "",
    everything_passes_through_a_gateway_to_a_stateless_server: "gateway" "modern",
}

#[tokio::test(flavor = "multi_thread")]
async fn progress_arrives_in_order_and_before_the_result() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({
        "stdio": sandbox.script("stdio", ""),
        "http": sandbox.http_script("http", ""),
        "stateless": sandbox.http_script("stateless", "modern"),
    }));
    let host = sandbox.host();
    for tool in ["stdio/progress", "http/progress", "stateless/progress"].repeat(100) {
        let user = Arc::new(User::default());
        let context = Context::default()
            .with_approval(Approval::ByUser)
            .with_client(user.clone());
        assert_eq!(
            host.registry().call_with(tool, "{}", context).await.text(),
            "done"
        );
        assert_eq!(*user.reports.lock().unwrap(), [1.0, 2.0, 3.0], "{tool}");
    }
}

#[test]
#[ignore = "needs util-linux's `script`, for a terminal"]
fn a_question_is_put_to_the_user_at_a_terminal() {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", "modern")}));
    let typed = std::fs::File::open(sandbox.write("typed", "Ann\n")).unwrap();
    let mut command = sandbox.program("script");
    command
        .args(["-qec", r#""$TOOLBIND" tool call s/ask"#, "/dev/null"])
        .stdin(typed);
    let ran = Ran::of(command.env("TOOLBIND", env!("CARGO_BIN_EXE_toolbind")));
    assert_has(ran.ok(), &["Who?", "name (string): ", r#"{"name":"Ann"}"#]);
}
