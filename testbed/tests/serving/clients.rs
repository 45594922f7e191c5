//! Other people's clients.

use std::process::Stdio;

use futures_util::{sink, stream};
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::process::{LAB, Process, isolated};

async fn assert_lists_and_calls(client: RunningService<rmcp::RoleClient, ()>) {
    assert!(
        client
            .list_all_tools()
            .await
            .unwrap()
            .iter()
            .any(|tool| tool.name == "lab__add")
    );
    let arguments = serde_json::from_value(json!({"left": 1, "right": 2})).unwrap();
    let result = client
        .call_tool(CallToolRequestParams::new("lab__add").with_arguments(arguments))
        .await;
    assert_eq!(
        result.unwrap().structured_content,
        Some(json!({"result": 3}))
    );
}

#[tokio::test]
async fn rmcp_lists_and_calls() {
    #[allow(
        deprecated,
        reason = "reqwest wants a provider, though nothing here uses TLS"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut server = Process::start(LAB, &["--http"]);
    let url = format!("http://{}/mcp", server.address());
    let stateless = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    for mode in [ClientLifecycleMode::Initialize, stateless] {
        let mut command = tokio::process::Command::new(LAB);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        // rmcp's own stdio transport is a feature that would build it a second time.
        let requests = sink::unfold(
            child.stdin.take().unwrap(),
            async |mut input, message: ClientJsonRpcMessage| {
                input
                    .write_all(format!("{}\n", json!(message)).as_bytes())
                    .await
                    .map(|()| input)
            },
        );
        let replies = stream::unfold(
            BufReader::new(child.stdout.take().unwrap()).lines(),
            async |mut lines| {
                let message: ServerJsonRpcMessage =
                    serde_json::from_str(&lines.next_line().await.ok()??).unwrap();
                Some((message, lines))
            },
        );
        let pipes = (Box::pin(requests), Box::pin(replies));
        assert_lists_and_calls(().serve_with_lifecycle(pipes, mode.clone()).await.unwrap()).await;

        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let http = StreamableHttpClientTransport::with_client(
            client,
            StreamableHttpClientTransportConfig::with_uri(&*url),
        );
        assert_lists_and_calls(().serve_with_lifecycle(http, mode).await.unwrap()).await;
    }
}

#[test]
#[ignore = "needs the Python and TypeScript SDKs"]
fn the_python_and_typescript_clients_list_call_and_answer() {
    for client in [
        r#"python "$SCRIPTS/client.py""#,
        r#"NODE_PATH="$INTEROP/npm/node_modules" node "$SCRIPTS/client.cjs""#,
    ] {
        let output = isolated(LAB, &format!(r#"{client} "$SERVER" "$URL""#));
        assert_eq!(
            output,
            "2025-11-25 3 2 tea\n2026-07-28 3 2 tea\n".repeat(2),
            "{client}"
        );
    }
}

#[test]
#[ignore = "needs the MCP Inspector"]
fn the_inspector_finds_the_schemas_portable_and_the_skills_intact() {
    for (target, era) in [("$SERVER", "legacy"), ("$URL", "modern")] {
        let inspect = |options| {
            isolated(
                LAB,
                &format!(r#"mcp-inspector --cli "{target}" --protocol-era {era} {options}"#),
            )
        };
        let listing = inspect("--method tools/list --strict");
        assert!(listing.contains("lab__wrap") && listing.contains("wordcount__word_count"));
        // An error fails the run. The one warning is true: an array in a `Value` holds anything.
        let mut warnings = listing
            .lines()
            .filter(|line| line.trim_start().starts_with("Path:"));
        assert!(
            warnings.all(|path| path.ends_with(".content.anyOf[4].items")),
            "{listing}"
        );
        let report = inspect("--method skills/list --verify --require-digests");
        assert!(
            report.contains("text-report") && report.contains("concert%20pitch"),
            "{report}"
        );
    }
}
