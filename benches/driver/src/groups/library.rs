//! A call in process, from a name and JSON text to JSON text.

use std::convert::Infallible;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bench_peer::{Add, Order, ROUTER, Tools};
use rig_agent::tool::{ToolContext, ToolSet};
use rmcp::RoleServer;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use serde_json::{Value, json};
use toolbind::Registry;

use crate::case::{ADD, Case, ORDER};
use crate::measure::race_calls;
use crate::table::Unit::Seconds;
use crate::table::{SAME, compare};
use crate::{synthetic, wire};

/// What comes before a tool's own name in the name that a model calls.
const CALLABLE: &str = "mcp__bench__";

pub(crate) fn run() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let _entered = runtime.enter();
    // The router needs a `Peer`, which only a connection gives.
    let (transport, _other_end) = tokio::io::duplex(64);
    let service = serve_directly(Tools, transport, None);
    let context = RequestContext::new(RequestId::Number(1), service.peer().clone());
    let small = synthetic::registry(synthetic::PLUGIN_TOOLS);
    let large = synthetic::registry(5000);
    against_rmcp(&small, &context);
    against_rig(&small);
    large_against_small(&large, &small);
}

fn against_rmcp(registry: &Registry, context: &RequestContext<RoleServer>) {
    let row = |measure: &str, prefix: &str, our_case: Case, their_case: Case, target| {
        let mut ours = ours(registry, prefix, our_case);
        let mut theirs = rmcp(context, their_case);
        let times = race_calls([&mut ours, &mut theirs]);
        compare(format!("{measure}, against rmcp"), Seconds, times, target);
    };

    let bounded = Case {
        tool: "bounded",
        ..ADD
    };
    row("2 arguments", CALLABLE, ADD, ADD, Some(2.5));
    row("5 arguments", CALLABLE, ORDER, ORDER, Some(2.5));
    row("A declared bound", CALLABLE, bounded, bounded, Some(2.5));
    for (measure, prefix) in [
        ("By package alias", "mcp__plugin_suite_bench__"),
        ("By capability ID", "mcp-tool:bench/"),
        ("By bare name", ""),
    ] {
        row(measure, prefix, ADD, ADD, Some(2.5));
    }

    let quoted_number = Case {
        arguments: r#"{"a":"20","b":22}"#,
        ..ADD
    };
    let measure = "With a repair (the peer's call needs none)";
    row(measure, CALLABLE, quoted_number, ADD, None);

    for (size, bytes) in wire::SIZES {
        let text = wire::prose(bytes);
        let echo = Case {
            tool: "echo",
            arguments: &json!({"text": text}).to_string(),
            answer: &text,
        };
        row(&format!("Echo of {size}"), CALLABLE, echo, echo, None);
    }
}

fn against_rig(registry: &Registry) {
    for (measure, case) in [("2 arguments", ADD), ("5 arguments", ORDER)] {
        let times = race_calls([&mut ours(registry, CALLABLE, case), &mut rig(case)]);
        compare(format!("{measure}, against rig"), Seconds, times, Some(5.0));
    }
}

fn large_against_small(large: &Registry, small: &Registry) {
    for (measure, prefix) in [("5,000 tools", CALLABLE), ("5,000 tools, by bare name", "")] {
        let times = race_calls([&mut ours(large, prefix, ADD), &mut ours(small, prefix, ADD)]);
        compare(format!("{measure}, against 6"), Seconds, times, SAME);
    }
}

/// Polls without an executor, whose cost would blur the difference.
fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
}

/// Parses and checks the first reply. Each later one is only compared with its bytes.
fn checked(answer: &str, mut call: impl FnMut() -> String) -> impl FnMut() {
    let first = call();
    let result: Value = serde_json::from_str(&first).unwrap();
    assert!(wire::text(&result) == answer, "{first}");
    move || assert!(call() == first)
}

fn ours(registry: &Registry, prefix: &str, case: Case) -> impl FnMut() {
    let name = format!("{prefix}{}", case.tool);
    checked(case.answer, move || {
        // As much room as `serde_json::to_string` starts with.
        let mut json = Vec::with_capacity(128);
        finish(registry.call(&name, black_box(case.arguments))).write_json(&mut json);
        String::from_utf8(json).unwrap()
    })
}

fn rmcp(context: &RequestContext<RoleServer>, case: Case) -> impl FnMut() {
    checked(case.answer, move || {
        let arguments = serde_json::from_str(black_box(case.arguments)).unwrap();
        let request = CallToolRequestParams::new(case.tool).with_arguments(arguments);
        let call = ToolCallContext::new(&Tools, request, context.clone());
        match finish(ROUTER.call(call)) {
            Ok(CallToolResponse::Complete(result)) => serde_json::to_string(&result).unwrap(),
            other => panic!("{other:?}"),
        }
    })
}

macro_rules! rig_tool {
    ($tool:ident, $name:literal, $arguments:ident, $answer:expr) => {
        struct $tool;

        impl rig_agent::tool::Tool for $tool {
            const NAME: &'static str = $name;
            type Args = $arguments;
            type Output = String;
            type Error = Infallible;

            fn description(&self) -> String {
                $name.into()
            }

            fn parameters(&self) -> Value {
                rmcp::schemars::schema_for!($arguments).into()
            }

            async fn call(
                &self,
                _: &mut ToolContext,
                it: $arguments,
            ) -> Result<String, Infallible> {
                Ok($answer(it))
            }
        }
    };
}

rig_tool!(RigAdd, "add", Add, |Add { a, b }| (a + b).to_string());
rig_tool!(RigOrder, "order", Order, |order: Order| order.receipt());

fn rig(case: Case) -> impl FnMut() {
    #[derive(serde::Serialize)]
    struct Reply<T> {
        content: T,
    }

    let mut tools = ToolSet::default();
    let mut context = ToolContext::default();
    tools.add_tool(RigAdd);
    tools.add_tool(RigOrder);
    checked(case.answer, move || {
        let result = finish(tools.execute(case.tool, black_box(case.arguments), &mut context));
        let content = result.output().as_content();
        serde_json::to_string(&Reply { content }).unwrap()
    })
}
