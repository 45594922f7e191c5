//! What surrounds a permitted call: the approver, hooks and tracing.

use std::fmt::Debug;
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use toolbind::{Cancellation, Context, ToolResult};
use toolbind_testbed::stage::assert_has;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber};

use crate::calling::{call, demo, shown};

/// Lines in the order of their arrival. As a `tracing` subscriber, it gets a line for each field.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn push(&self, line: String) {
        self.0.lock().unwrap().push(line);
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn visitor(&self) -> impl FnMut(&Field, &dyn Debug) {
        |field, value| self.push(format!("{field}={value:?}"))
    }
}

impl Subscriber for Log {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }
    fn new_span(&self, span: &Attributes) -> Id {
        span.record(&mut self.visitor());
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, values: &Record) {
        values.record(&mut self.visitor());
    }
    fn event(&self, event: &Event) {
        event.record(&mut self.visitor());
    }
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn the_approver_comes_first_then_hooks_that_may_stop_the_call_or_change_its_result() {
    let log = Log::default();
    let approver_log = log.clone();
    let before_log = log.clone();
    let after_log = log.clone();
    let registry = demo()
        .ask("order")
        .deny("count")
        .approver(move |call, decision| {
            approver_log.push(format!("{} ({})", call.prompt(), decision.reason));
            ready(true)
        })
        .before(move |call| {
            before_log.push("before".into());
            if call.arguments["id"] == 0 {
                Err("no zero".into())
            } else {
                Ok(())
            }
        })
        .after(move |_, result| {
            after_log.push(format!("after {}", result.text()));
            *result = ToolResult::error("redacted");
        })
        .build()
        .unwrap();
    assert_eq!(call(&registry, "order", r#"{"id":"1"}"#), "error: redacted");
    let prompt = r#"Allow demo/order with {"id":1}? (the ask rule `order`)"#;
    assert_eq!(log.take(), [prompt, "before", r#"after {"id":1}"#]);

    assert_eq!(call(&registry, "order", r#"{"id":0}"#), "error: no zero");
    assert_eq!(log.take()[1..], ["before"]);
    assert_eq!(call(&registry, "explode", ""), "error: redacted");
    assert_eq!(
        log.take()[1],
        "after the tool `mcp__demo__explode` panicked: at once"
    );

    assert!(call(&registry, "count", "").contains("denied"));
    assert!(call(&registry, "order", "{}").contains("missing"));
    assert_eq!(log.take(), [""; 0]);
}

#[test]
fn a_rule_that_panics_refuses_the_call() {
    let registry = demo().rule("broken", |_| panic!("oops")).build().unwrap();
    assert!(call(&registry, "gives_text", "").ends_with("panicked: oops"));
}

#[tokio::test]
async fn cancelling_ends_the_wait_for_approval() {
    let never_approving = demo().ask("count").approver(|_, _| pending());
    let registry = never_approving.build().unwrap();
    let cancellation = Cancellation::default();
    let context = Context::default().with_cancellation(cancellation.clone());

    let waiting = registry.call_with("count", "", context);
    let cancelling = async { cancellation.cancel() };
    let (result, ()) = tokio::join!(biased; waiting, cancelling);
    assert_eq!(
        shown(result),
        "error: the call of `mcp__demo__count` was cancelled"
    );
}

#[test]
fn a_span_holds_arguments_only_on_request() {
    // With a single subscriber, `tracing` lets another test's thread mark a span as unwanted.
    let _second = Dispatch::new(Log::default());
    for (builder, shows_arguments) in [(demo(), false), (demo().trace_arguments(), true)] {
        let registry = builder.build().unwrap();
        let log = Log::default();
        let traced = || call(&registry, "order", r#"{"id":"secret"}"#);
        tracing::subscriber::with_default(log.clone(), traced);
        let fields = log.take().join(" ");
        assert_has(&fields, &[r#"tool="mcp__demo__order""#, "is_error=true"]);
        assert_eq!(fields.contains("secret"), shows_arguments, "{fields}");
    }
}
