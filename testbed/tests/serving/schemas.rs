//! The messages of the server, checked against the official JSON Schemas.

use std::io::Write;

use serde_json::json;
use toolbind_testbed::outside::shared;

use crate::isolated::isolated;
use crate::peer::{HANDSHAKE, Peer, STATELESS};
use crate::process::LAB;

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
        let decline = json!({"action": "decline"});
        peer.converse("order", json!({"drink": "tea"}), &decline);
        peer.converse("guarded", json!({}), &json!({"action": "accept"}));
    }
    if peer.is_stateless() {
        // The subscription, which is request 1, gets its reply when the server stops.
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
        let schema = shared(&format!("specs/mcp/{revision}/schema.json"));
        let script = format!(
            r#"python "$SCRIPTS/validate.py" '{}' < '{}'"#,
            schema.display(),
            transcript.path().display()
        );
        let report = isolated(LAB, &script);
        let checked: usize = report.trim().parse().unwrap();
        assert!(checked > 40, "{revision}: {report}");
    }
}
