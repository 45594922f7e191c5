//! `import` copies no secret into a project's file.

use serde_json::{Value, json};
use toolbind_testbed::sandbox::Sandbox;

const UUID: &str = "3f2b8c1e-9d4a-4e7b-a1c5-6f0e2d9b7a34";

fn imported(entry: &Value) -> Value {
    let sandbox = Sandbox::new();
    let servers = json!({"mcpServers": {"s": entry}});
    sandbox.write("project/.cursor/mcp.json", servers);
    sandbox.run(&["import"]).ok();
    let config: Value = sandbox.read("project/.mcp.json").parse().unwrap();
    config["mcpServers"]["s"].clone()
}

fn program(args: &[&str]) -> Value {
    json!({"command": "x", "args": args})
}

#[test]
fn a_secret_is_found_wherever_people_put_it() {
    let url = "https://example.com/mcp";
    for entry in [
        program(&["--config", r#"{"apiKey":"hunter2"}"#]),
        program(&["-c", "API_TOKEN=hunter2 server"]),
        program(&["-c", "server --password hunter2"]),
        program(&["--password", "-Xhunter2"]),
        program(&["--header", "X-Api-Key:hunter2"]),
        json!({"command": "x --token hunter2"}),
        json!({"command": "x", "env": {"HEADERS": r#"{"Authorization": "Bearer hunter2"}"#}}),
        json!({"command": "x", "description": "the password: hunter2"}),
        json!({"url": format!("https://example.com/{UUID}/sse")}),
        json!({"url": url, "headersHelper": r#"echo '{"Authorization": "Bearer hunter2"}'"#}),
    ] {
        let copy = imported(&entry).to_string();
        assert!(copy.contains("command") || copy.contains("url"), "{entry}");
        assert!(!copy.contains("hunter2") && !copy.contains(UUID), "{copy}");
    }
}

#[test]
fn ordinary_arguments_are_copied_as_they_are() {
    for args in [
        &[
            "-y",
            "@modelcontextprotocol/server-filesystem@2025.8.21",
            ".",
        ][..],
        &[
            "run",
            "-i",
            "--rm",
            "-e",
            "GITHUB_TOKEN",
            "ghcr.io/github/github-mcp-server",
        ],
        &["--tenant-id", UUID],
        &["--token", "${MY_TOKEN}", "--read-only"],
        &["postgresql://localhost:5432/app"],
    ] {
        assert_eq!(imported(&program(args))["args"], json!(args));
    }
}
