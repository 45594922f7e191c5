//! A bridged call, against rmcp's own client. The server is the fastest at hand, so that its time
//! hides as little of the client's as possible.

use std::fs;
use std::path::Path;

use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::TokioChildProcess;
use serde_json::json;
use tokio::runtime::Runtime;
use toolbind::host::{Folders, Sources};
use toolbind::{Builder, Host, Registry};

use crate::case::{ADD, Case};
use crate::measure::{race, timed};
use crate::process::{memory, sibling};
use crate::table::Unit::{Bytes, Count, Seconds};
use crate::table::{compare, single};
use crate::wire;

/// The growth of resident memory that counts as flat.
const FLAT_BYTES: Option<f64> = Some(1e6);

pub(crate) fn run() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let _entered = runtime.enter();
    let home = tempfile::TempDir::new().unwrap();
    let server = sibling("ours-plugin");
    let host = load_host(home.path(), &server);
    let bridged = Bridged {
        runtime: &runtime,
        host: &host,
        registry: host.registry(),
    };

    // Memory comes first: the large calls below would leave free heap for a leak to hide in.
    leaks(&bridged);

    let direct = Direct::connect(&runtime, &server);
    against_rmcp(&bridged, &direct);
    runtime.block_on(direct.client.cancel()).unwrap();
    runtime.block_on(host.bridge().shutdown());
}

/// A host whose one server is called `up`.
fn load_host(home: &Path, server: &Path) -> Host {
    let config = home.join("up.json");
    fs::write(&config, json!({"up": {"command": server}}).to_string()).unwrap();
    let mut sources = Sources::new(home.into(), Folders::under(home));
    sources.configs.push(config);
    Host::load(Builder::default().allow("mcp__up__*"), sources).unwrap()
}

fn leaks(bridged: &Bridged) {
    bridged.reconnect(5);
    bridged.call(ADD, 2000);

    let bytes_before = resident_bytes();
    bridged.call(ADD, 100_000);
    let bytes = resident_bytes() - bytes_before;
    single("Memory gained over 100,000 calls", Bytes, bytes, FLAT_BYTES);

    let bytes_before = resident_bytes();
    let files_before = open_files();
    bridged.reconnect(100);
    let bytes = resident_bytes() - bytes_before;
    let measure = "Memory gained over 100 reconnects";
    single(measure, Bytes, bytes, FLAT_BYTES);
    let files = open_files() - files_before;
    let measure = "Open files gained over 100 reconnects";
    single(measure, Count, files, Some(0.0));
}

fn resident_bytes() -> f64 {
    memory("self", "VmRSS")
}

fn open_files() -> f64 {
    fs::read_dir("/proc/self/fd").unwrap().count() as f64
}

fn against_rmcp(bridged: &Bridged, direct: &Direct) {
    let text = wire::prose(10_000);
    let echo = Case {
        tool: "echo",
        arguments: &json!({"text": text}).to_string(),
        answer: &text,
    };
    for (measure, case, calls) in [("A small call", ADD, 2000), ("Echo of 10 kB", echo, 500)] {
        let ours = || bridged.call(case, calls);
        let theirs = || direct.call(case, calls);
        let sides: [&dyn Fn(); 2] = [&ours, &theirs];
        let times = race(sides, |side| {
            let (seconds, ()) = timed(side);
            seconds / f64::from(calls)
        });
        let measure = format!("{measure}, against rmcp's client");
        compare(measure, Seconds, times, Some(1.0 / 1.2));
    }
}

/// Calls the server through toolbind.
struct Bridged<'a> {
    runtime: &'a Runtime,
    host: &'a Host,
    registry: &'a Registry,
}

impl Bridged<'_> {
    fn call(&self, case: Case, times: u32) {
        let name = format!("mcp__up__{}", case.tool);
        self.runtime.block_on(async {
            for _ in 0..times {
                let result = self.registry.call(&name, case.arguments).await;
                assert!(result.text() == case.answer, "{}", result.text());
            }
        });
    }

    /// Each reconnection is followed by one call.
    fn reconnect(&self, times: u32) {
        for _ in 0..times {
            let reconnection = self.host.bridge().reconnect("up", async |_| true);
            assert!(self.runtime.block_on(reconnection).unwrap());
            self.call(ADD, 1);
        }
    }
}

/// Calls the server through rmcp's client.
struct Direct<'a> {
    runtime: &'a Runtime,
    client: RunningService<RoleClient, ()>,
}

impl<'a> Direct<'a> {
    fn connect(runtime: &'a Runtime, server: &Path) -> Self {
        // The revision that the bridge settles on with this server.
        let lifecycle = ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        };
        let transport = TokioChildProcess::new(tokio::process::Command::new(server)).unwrap();
        let connection = serve_client_with_lifecycle((), transport, lifecycle);
        let client = runtime.block_on(connection).unwrap();
        Self { runtime, client }
    }

    fn call(&self, case: Case, times: u32) {
        self.runtime.block_on(async {
            for _ in 0..times {
                let arguments = serde_json::from_str(case.arguments).unwrap();
                let request = CallToolRequestParams::new(case.tool).with_arguments(arguments);
                let result = self.client.call_tool(request).await.unwrap();
                assert!(result.content[0].as_text().unwrap().text == case.answer);
            }
        });
    }
}
