use std::io::Write;

use serde_json::json;

use crate::peer::{HANDSHAKE, Peer, STATELESS};
use crate::process::{LAB, isolated};

/// Has the server send every kind of message that the revision has.
fn tour(peer: &mut Peer) {
    peer.listen();
    for list in ["tools", "prompts", "resources", "resources/templates"] {
        peer.request(&format!("{list}/list"), json!({}));
    }
    let meta = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "info"});
    for tool in [
        "blocks", "steps", "crash", "maybe", "add", "grow", "unknown",
    ] {
        peer.request("tools/call", json!({"name": tool, "_meta": meta}));
    }
    peer.find(|message| message["method"] == "notifications/tools/list_changed");
    peer.call("wrap", json!({"content": [1]}));
    for name in ["text-report", "crash"] {
        peer.request("prompts/get", json!({"name": name}));
    }
    for uri in [
        "lab://notes/a",
        "skill://text-report/SKILL.md",
        "lab://unknown",
    ] {
        peer.request("resources/read", json!({"uri": uri}));
    }
    peer.request("completion/complete", json!({}));
    peer.request("ping", json!({}));
    if peer.revision >= "2025-06-18" {
        peer.converse(
            "order",
            json!({"drink": "tea"}),
            &json!({"action": "decline"}),
        );
        peer.converse("guarded", json!({}), &json!({"action": "accept"}));
    }
    if peer.is_stateless() {
        peer.server.terminate();
        peer.reply(1);
    }
}

#[test]
#[ignore = "needs Python's jsonschema and the official schemas"]
fn every_message_fits_the_official_schema_of_its_revision() {
    for revision in [
        "2024-11-05",
        "2025-03-26",
        "2025-06-18",
        HANDSHAKE,
        STATELESS,
    ] {
        let mut transcript = tempfile::NamedTempFile::new().unwrap();
        for transport in ["--stdio", "--http"] {
            let mut peer = Peer::greeted(&[transport], revision);
            tour(&mut peer);
            for message in &peer.heard {
                let method = message["id"].as_u64().map(|id| &peer.methods[id as usize]);
                writeln!(transcript, "{}", json!([method, message])).unwrap();
            }
        }
        let schema = format!(
            "{}/../../shared/specs/mcp/{revision}/schema.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let report = isolated(
            LAB,
            &format!(
                r#"python "$SCRIPTS/validate.py" '{schema}' < '{}'"#,
                transcript.path().display()
            ),
        );
        assert!(
            report.trim().parse::<usize>().unwrap() > 40,
            "{revision}: {report}"
        );
    }
}
