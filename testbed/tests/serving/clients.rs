//! Other people's clients.

use std::io;
use std::process::Stdio;

use futures_util::{sink, stream};
use rmcp::model::{
    CallToolRequestParams, ClientJsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use crate::isolated::isolated;
use crate::process::{LAB, Process};

type Replies = Lines<BufReader<ChildStdout>>;

fn both_generations() -> [ClientLifecycleMode; 2] {
    let stateless = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    [ClientLifecycleMode::Initialize, stateless]
}

async fn assert_lists_and_calls(client: RunningService<rmcp::RoleClient, ()>) {
    let tools = client.list_all_tools().await.unwrap();
    assert!(tools.iter().any(|tool| tool.name == "lab__add"));
    let arguments = serde_json::from_value(json!({"left": 1, "right": 2})).unwrap();
    let call = CallToolRequestParams::new("lab__add").with_arguments(arguments);
    let result = client.call_tool(call).await.unwrap();
    assert_eq!(result.structured_content, Some(json!({"result": 3})));
}

async fn write_message(
    mut input: ChildStdin,
    message: ClientJsonRpcMessage,
) -> io::Result<ChildStdin> {
    let line = format!("{}\n", json!(message));
    input.write_all(line.as_bytes()).await?;
    Ok(input)
}

async fn read_message(mut replies: Replies) -> Option<(ServerJsonRpcMessage, Replies)> {
    let Ok(Some(line)) = replies.next_line().await else {
        return None;
    };
    let message = serde_json::from_str(&line).unwrap();
    Some((message, replies))
}

#[tokio::test]
async fn rmcp_lists_and_calls_over_stdio() {
    for mode in both_generations() {
        let mut child = Command::new(LAB)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let input = child.stdin.take().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        // rmcp's own stdio transport needs a feature, for which Cargo would build rmcp twice.
        let requests = Box::pin(sink::unfold(input, write_message));
        let replies = Box::pin(stream::unfold(output.lines(), read_message));
        let transport = (requests, replies);
        let client = ().serve_with_lifecycle(transport, mode).await.unwrap();
        assert_lists_and_calls(client).await;
    }
}

#[tokio::test]
async fn rmcp_lists_and_calls_over_http() {
    // reqwest wants a provider, though nothing here uses TLS.
    #[allow(deprecated, reason = "ring builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut server = Process::start(LAB, &["--http"]);
    let url = format!("http://{}/mcp", server.address());
    for mode in both_generations() {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
        let transport = StreamableHttpClientTransport::with_client(http, config);
        let client = ().serve_with_lifecycle(transport, mode).await.unwrap();
        assert_lists_and_calls(client).await;
    }
}

#[test]
#[ignore = "needs the Python and TypeScript SDKs"]
fn the_python_and_typescript_clients_list_call_and_answer() {
    // A line for each generation, over stdio and then over HTTP.
    let expected = "2025-11-25 3 2 tea\n2026-07-28 3 2 tea\n".repeat(2);
    for client in [
        r#"python "$SCRIPTS/client.py""#,
        r#"NODE_PATH="$INTEROP/npm/node_modules" node "$SCRIPTS/client.cjs""#,
    ] {
        let output = isolated(LAB, &format!(r#"{client} "$SERVER" "$URL""#));
        assert_eq!(output, expected, "{client}");
    }
}

#[test]
#[ignore = "needs the MCP Inspector"]
fn the_inspector_finds_the_schemas_portable_and_the_skills_intact() {
    for (target, era) in [("$SERVER", "legacy"), ("$URL", "modern")] {
        let inspector = format!(r#"mcp-inspector --cli "{target}" --protocol-era {era}"#);
        let inspect = |options| isolated(LAB, &format!("{inspector} {options}"));

        let listing = inspect("--method tools/list --strict");
        assert!(listing.contains("lab__wrap"));
        assert!(listing.contains("wordcount__word_count"));
        // An error would have failed the run, so each `Path:` belongs to a warning. Only one is
        // expected, and it is right: an array inside a `Value` may hold items of any type.
        for line in listing.lines() {
            if line.trim_start().starts_with("Path:") {
                assert!(line.ends_with(".content.anyOf[4].items"), "{listing}");
            }
        }

        let report = inspect("--method skills/list --verify --require-digests");
        assert!(report.contains("text-report"), "{report}");
        assert!(report.contains("concert%20pitch"), "{report}");
    }
}
