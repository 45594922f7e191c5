//! A bridged call, against rmcp's own client. The server is the fastest at hand, so it hides the least.

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::TokioChildProcess;
use serde_json::json;
use toolbind::host::{Folders, Sources};
use toolbind::{Builder, Host};

use crate::measure::{race, timed};
use crate::process::{memory, sibling};
use crate::table::Unit::{Bytes, Count, Seconds};
use crate::table::{compare, single};
use crate::wire;

/// The growth of resident memory that counts as flat.
const FLAT_BYTES: Option<f64> = Some(1e6);
const ADD: (&str, &str, &str) = ("add", r#"{"a":20,"b":22}"#, "42");

pub fn run() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let _entered = runtime.enter();
    let (scratch, server) = (tempfile::TempDir::new().unwrap(), sibling("ours-plugin"));
    let home = scratch.path();
    let config = home.join("up.json");
    std::fs::write(&config, json!({"up": {"command": server}}).to_string()).unwrap();
    let mut sources = Sources::new(home.into(), Folders::under(home));
    sources.configs.push(config);
    let host = Host::load(Builder::default().allow("mcp__up__*"), sources).unwrap();
    let registry = host.registry();
    let bridge = host.bridge();
    let bridged = |(tool, arguments, answer): (&str, &str, &str), calls| {
        let name = format!("mcp__up__{tool}");
        runtime.block_on(async {
            for _ in 0..calls {
                let result = registry.call(&name, arguments).await;
                assert!(result.text() == answer, "{}", result.text());
            }
        })
    };

    // Memory comes first: the large calls below would leave free heap for a leak to hide in.
    let reconnect = |times| {
        for _ in 0..times {
            assert!(
                runtime
                    .block_on(bridge.reconnect("up", async |_| true))
                    .unwrap()
            );
            bridged(ADD, 1);
        }
    };
    reconnect(5);
    bridged(ADD, 2000);
    let resident = || memory("self", "VmRSS");
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count() as f64;
    let before = resident();
    bridged(ADD, 100_000);
    single(
        "Memory gained over 100,000 calls",
        Bytes,
        resident() - before,
        FLAT_BYTES,
    );
    let before = (resident(), descriptors());
    reconnect(100);
    single(
        "Memory gained over 100 reconnects",
        Bytes,
        resident() - before.0,
        FLAT_BYTES,
    );
    single(
        "Open files gained over 100 reconnects",
        Count,
        descriptors() - before.1,
        Some(0.0),
    );

    // The revision that the bridge settles on with this server.
    let lifecycle = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    let transport = TokioChildProcess::new(tokio::process::Command::new(&server)).unwrap();
    let client = runtime
        .block_on(serve_client_with_lifecycle((), transport, lifecycle))
        .unwrap();
    let direct = |(tool, arguments, answer): (&'static str, &str, &str), calls| {
        runtime.block_on(async {
            for _ in 0..calls {
                let arguments = serde_json::from_str(arguments).unwrap();
                let result = client
                    .call_tool(CallToolRequestParams::new(tool).with_arguments(arguments))
                    .await;
                assert!(result.unwrap().content[0].as_text().unwrap().text == answer);
            }
        })
    };
    let text = wire::prose(10_000);
    let echo = ("echo", &*json!({"text": text}).to_string(), &*text);
    for (measure, case, calls) in [("A small call", ADD, 2000), ("Echo of 10 kB", echo, 500)] {
        let sides: [&dyn Fn(); 2] = [&|| bridged(case, calls), &|| direct(case, calls)];
        let times = race(sides, |side| timed(side).0 / f64::from(calls));
        compare(
            format!("{measure}, against rmcp's client"),
            Seconds,
            times,
            Some(1.0 / 1.2),
        );
    }
    runtime.block_on(client.cancel()).unwrap();
    runtime.block_on(bridge.shutdown());
}
