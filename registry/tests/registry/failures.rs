//! A program can tell why a call failed without reading its text.

use std::time::Duration;

use serde_json::json;
use toolbind::{
    BuildProblem, Builder, Cancellation, Code, Context, Diagnostic, FailureKind, Registry, Tool,
    ToolError, ToolResult,
};

fn tools() -> Vec<Tool> {
    let needs_a_count = json!({"type": "object", "required": ["count"]});
    let never_ends = async |_, _: Context| std::future::pending::<toolbind::Result<()>>().await;
    vec![
        Tool::from_fn("own", "works", needs_a_count, |_, _| Ok(())),
        Tool::from_fn("own", "denied", json!({}), |_, _| Ok(())),
        Tool::from_fn("own", "asks", json!({}), |_, _| Ok(())),
        Tool::from_fn("own", "fails", json!({}), |_, _| Err::<(), _>("no".into())),
        Tool::from_fn("own", "panics", json!({}), |_, _| -> toolbind::Result<()> {
            panic!("on purpose")
        }),
        Tool::from_fn("own", "picky", json!({}), |_, _| {
            Err::<(), _>(ToolError::new(FailureKind::Invalid, "not that"))
        }),
        Tool::new("own", "hangs", json!({}), never_ends),
    ]
}

fn builder() -> Builder {
    Builder::default()
        .tools(tools())
        .deny("own/denied")
        .ask("own/asks")
}

async fn kind_of(registry: &Registry, reference: &str, arguments: &str) -> Option<FailureKind> {
    registry.call(reference, arguments).await.failure_kind()
}

#[tokio::test]
async fn each_way_to_fail_has_its_kind() {
    let registry = builder().build().unwrap();
    for (reference, arguments, kind) in [
        ("own/works", r#"{"count": 1}"#, None),
        ("own/absent", "{}", Some(FailureKind::Unknown)),
        ("own/works", "{}", Some(FailureKind::Invalid)),
        ("own/works", "{", Some(FailureKind::Invalid)),
        ("own/picky", "{}", Some(FailureKind::Invalid)),
        ("own/denied", "{}", Some(FailureKind::Denied)),
        ("own/asks", "{}", Some(FailureKind::Denied)),
        ("own/fails", "{}", Some(FailureKind::Failed)),
        ("own/panics", "{}", Some(FailureKind::Failed)),
    ] {
        let found = kind_of(&registry, reference, arguments).await;
        assert_eq!(found, kind, "{reference} {arguments}");
    }
}

#[tokio::test]
async fn a_no_a_time_limit_and_a_cancellation_are_told_apart() {
    let builder = builder().approver(|_, _| async { false });
    let registry = builder
        .time_limit(Duration::from_millis(1))
        .build()
        .unwrap();
    let declined = kind_of(&registry, "own/asks", "{}").await;
    assert_eq!(declined, Some(FailureKind::Declined));
    let timed_out = kind_of(&registry, "own/hangs", "{}").await;
    assert_eq!(timed_out, Some(FailureKind::TimedOut));

    let cancellation = Cancellation::default();
    cancellation.cancel();
    let context = Context::default().with_cancellation(cancellation);
    let cancelled = registry.call_with("own/hangs", "{}", context).await;
    assert_eq!(cancelled.failure_kind(), Some(FailureKind::Cancelled));
}

#[tokio::test]
async fn the_kind_stays_out_of_the_result_that_a_client_gets() {
    let result = builder().build().unwrap().call("own/denied", "{}").await;
    let sent = json!(result);
    let keys = Vec::from_iter(sent.as_object().unwrap().keys());
    assert_eq!(keys, ["content", "isError"]);
    let received: ToolResult = serde_json::from_str(&sent.to_string()).unwrap();
    assert_eq!(received.failure_kind(), Some(FailureKind::Failed));
}

#[test]
fn a_registry_that_cannot_be_built_lists_typed_problems() {
    let error = builder().tools(tools()).build().unwrap_err();
    assert_eq!(error.problems.len(), tools().len());
    assert!(matches!(error.problems[0], BuildProblem::NameClash(_)));
    assert_eq!(Diagnostic::from(error).code, Code::Registry);
}
