//! Skills, prompts and resources.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::peer::{HANDSHAKE, Peer, every};

const SKILL: &str = "skill://text-report/SKILL.md";

#[test]
fn a_skill_is_a_prompt_and_a_resource_whose_digest_is_of_the_bound_bytes() {
    for mut peer in every(&[]) {
        assert!(
            peer.greet()["result"]["capabilities"]["extensions"]["io.modelcontextprotocol/skills"]
                .is_object()
        );
        assert_eq!(
            peer.request("resources/list", json!({}))["result"]["resources"][1]["uri"],
            SKILL
        );
        let read = peer.request("resources/read", json!({"uri": SKILL}));
        let served = read["result"]["contents"][0]["text"].as_str().unwrap();
        let digest: String = Sha256::digest(served)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let entry = peer.request("skills/list", json!({}))["result"]["skills"][0].take();
        assert_eq!(
            entry["resources"],
            json!([{"uri": SKILL, "digest": format!("sha256:{digest}"), "size": served.len()}])
        );
        assert_eq!(entry["frontmatter"]["name"], "text-report");
        assert_eq!(
            peer.request("skills/get", json!({"uri": SKILL}))["result"]["skill"],
            entry
        );
        assert_eq!(
            peer.request("skills/get", json!({"uri": "skill://no/SKILL.md"}))["error"]["code"],
            -32602
        );

        let name = peer.request("prompts/list", json!({}))["result"]["prompts"][1]["name"].take();
        let prompt = peer.request(
            "prompts/get",
            json!({"name": name, "arguments": {"arguments": "my essay"}}),
        );
        let prompt = prompt["result"]["messages"][0]["content"]["text"]
            .as_str()
            .unwrap();
        assert!(prompt.contains("my essay"));
        for body in [prompt, served.split_once("\n---\n").unwrap().1] {
            assert!(body.contains("→ `wordcount__word_count`"), "{body}");
        }
    }
}

#[test]
fn a_skill_points_to_the_broker_for_a_tool_that_is_not_listed() {
    let read =
        Peer::greeted(&["--broker"], HANDSHAKE).request("resources/read", json!({"uri": SKILL}));
    assert!(read.to_string().contains("`use_capability`"), "{read}");
}

#[test]
fn a_template_takes_its_variables_and_other_uris_are_not_found() {
    for mut peer in every(&[]) {
        let read = peer.request("resources/read", json!({"uri": "lab://notes/milk"}));
        assert_eq!(read["result"]["contents"][0]["text"], "milk");
        for uri in ["lab://notes/a/b", "skill://text-report/../../Cargo.toml"] {
            let code = if peer.is_stateless() { -32602 } else { -32002 };
            assert_eq!(
                peer.request("resources/read", json!({"uri": uri}))["error"]["code"],
                code
            );
        }
    }
}

#[test]
fn a_bundled_file_is_listed_and_read_under_an_encoded_uri() {
    let (mut peer, uri) = (
        Peer::greeted(&[], HANDSHAKE),
        "skill://tuning/assets/concert%20pitch.txt",
    );
    let entry = peer.request("skills/get", json!({"uri": "skill://tuning/SKILL.md"}));
    assert_eq!(entry["result"]["skill"]["resources"][1]["uri"], uri);
    assert_eq!(
        peer.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"],
        "440 Hz\n"
    );
}

#[test]
fn the_last_page_has_no_cursor_even_when_it_is_full() {
    let mut peer = Peer::greeted(&["--many"], HANDSHAKE);
    let first = peer.request("prompts/list", json!({}))["result"].take();
    let last =
        peer.request("prompts/list", json!({"cursor": first["nextCursor"]}))["result"].take();
    assert_eq!(
        (&first["prompts"][499]["name"], &last["prompts"][0]["name"]),
        (&json!("filler-498"), &json!("filler-499"))
    );
    assert!(last["prompts"][499]["name"] == "tuning" && last.get("nextCursor").is_none());
    assert_eq!(
        peer.request("prompts/list", json!({"cursor": "?"}))["error"]["code"],
        -32602
    );
}

#[test]
fn a_subscriber_hears_of_served_skills_and_of_nothing_else() {
    let [absent, served] = ["skill://absent/SKILL.md", SKILL];
    for mut peer in every(&[]) {
        if peer.is_stateless() {
            let wanted = json!({"notifications": {"resourceSubscriptions": [absent, served]}});
            peer.send("subscriptions/listen", wanted);
            let agreed = peer.next()["params"]["notifications"].take();
            assert_eq!(agreed, json!({"resourceSubscriptions": [served]}));
        } else {
            peer.listen();
            for uri in [absent, served] {
                peer.request("resources/subscribe", json!({"uri": uri}));
            }
        }
        peer.call("extra__grow", json!({}));
        let first = peer.find(|it| it["method"] == "notifications/resources/updated");
        assert_eq!(first["params"]["uri"], served);
    }
}
