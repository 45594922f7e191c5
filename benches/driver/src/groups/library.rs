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

use crate::measure::race_calls;
use crate::table::{SAME, Unit::Seconds, compare};
use crate::{synthetic, wire};

/// A tool, its arguments and its answer.
type Case<'a> = (&'static str, &'a str, &'a str);

const ADD: Case = ("add", r#"{"a":20,"b":22}"#, "42");
const ORDER: Case = (
    "order",
    r#"{"item":"teapot","count":4,"price":12.5,"gift":true,"tags":["kitchen","blue"]}"#,
    "teapot 50 true 2",
);

pub fn run() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let _entered = runtime.enter();
    // The router needs a `Peer`, which only a connection gives.
    let (transport, _other_end) = tokio::io::duplex(64);
    let service = serve_directly(Tools, transport, None);
    let context = RequestContext::new(RequestId::Number(1), service.peer().clone());
    let (small, large) = (
        synthetic::registry(synthetic::PLUGIN_TOOLS),
        synthetic::registry(5000),
    );
    let against_rmcp = |measure: &str, (prefix, case): (&str, Case), plain: Case, target| {
        let times = race_calls([&mut ours(&small, prefix, case), &mut rmcp(&context, plain)]);
        compare(format!("{measure}, against rmcp"), Seconds, times, target);
    };

    const CALLABLE: &str = "mcp__bench__";
    let bounded = ("bounded", ADD.1, ADD.2);
    for (measure, case) in [
        ("2 arguments", ADD),
        ("5 arguments", ORDER),
        ("A declared bound", bounded),
    ] {
        against_rmcp(measure, (CALLABLE, case), case, Some(2.5));
    }
    for (measure, prefix) in [
        ("By package alias", "mcp__plugin_suite_bench__"),
        ("By capability ID", "mcp-tool:bench/"),
        ("By bare name", ""),
    ] {
        against_rmcp(measure, (prefix, ADD), ADD, Some(2.5));
    }
    let slip = ("add", r#"{"a":"20","b":22}"#, ADD.2);
    against_rmcp(
        "With a repair (the peer's call needs none)",
        (CALLABLE, slip),
        ADD,
        None,
    );
    for (size, bytes) in wire::SIZES {
        let text = wire::prose(bytes);
        let case = ("echo", &*json!({"text": text}).to_string(), &*text);
        against_rmcp(&format!("Echo of {size}"), (CALLABLE, case), case, None);
    }
    for (measure, case) in [("2 arguments", ADD), ("5 arguments", ORDER)] {
        let times = race_calls([&mut ours(&small, CALLABLE, case), &mut rig(case)]);
        compare(format!("{measure}, against rig"), Seconds, times, Some(5.0));
    }
    for (measure, prefix) in [("5,000 tools", CALLABLE), ("5,000 tools, by bare name", "")] {
        let times = race_calls([
            &mut ours(&large, prefix, ADD),
            &mut ours(&small, prefix, ADD),
        ]);
        compare(format!("{measure}, against 6"), Seconds, times, SAME);
    }
}

/// Polls without an executor, whose cost would blur the difference.
fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
    }
}

/// Reads the first answer in full, and holds each later one to the same bytes.
fn checked(answer: &str, mut call: impl FnMut() -> String) -> impl FnMut() {
    let first = call();
    assert!(
        wire::text(&serde_json::from_str(&first).unwrap()) == answer,
        "{first}"
    );
    move || assert!(call() == first)
}

fn ours(registry: &Registry, prefix: &str, (tool, arguments, answer): Case) -> impl FnMut() {
    let name = format!("{prefix}{tool}");
    checked(answer, move || {
        // As much room as `serde_json::to_string` starts with.
        let mut json = Vec::with_capacity(128);
        finish(registry.call(&name, black_box(arguments))).write_json(&mut json);
        String::from_utf8(json).unwrap()
    })
}

fn rmcp(context: &RequestContext<RoleServer>, (tool, arguments, answer): Case) -> impl FnMut() {
    checked(answer, move || {
        let arguments = serde_json::from_str(black_box(arguments)).unwrap();
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        match finish(ROUTER.call(ToolCallContext::new(&Tools, request, context.clone()))) {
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

fn rig((tool, arguments, answer): Case) -> impl FnMut() {
    #[derive(serde::Serialize)]
    struct Reply<T> {
        content: T,
    }

    let (mut tools, mut context) = (ToolSet::default(), ToolContext::default());
    tools.add_tool(RigAdd);
    tools.add_tool(RigOrder);
    checked(answer, move || {
        let result = finish(tools.execute(tool, black_box(arguments), &mut context));
        serde_json::to_string(&Reply {
            content: result.output().as_content(),
        })
        .unwrap()
    })
}
