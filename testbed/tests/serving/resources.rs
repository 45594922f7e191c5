//! Resources and prompts, and skills, which are served as both.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::peer::{HANDSHAKE, Peer, every_peer};

const SKILL: &str = "skill://text-report/SKILL.md";
/// How the skill names its tool once it is bound.
const BINDING: &str = "→ `wordcount__word_count`";

fn read_text(peer: &mut Peer, uri: &str) -> String {
    let reply = peer.request("resources/read", json!({"uri": uri}));
    let text = &reply["result"]["contents"][0]["text"];
    text.as_str().unwrap().into()
}

fn digest(text: &str) -> String {
    let mut digest = String::from("sha256:");
    for byte in Sha256::digest(text) {
        digest += &format!("{byte:02x}");
    }
    digest
}

#[test]
fn a_skill_is_a_resource_whose_digest_is_of_the_bound_bytes() {
    for mut peer in every_peer(&[]) {
        let greeting = peer.greet();
        let extensions = &greeting["result"]["capabilities"]["extensions"];
        assert!(extensions["io.modelcontextprotocol/skills"].is_object());

        let listing = peer.request("resources/list", json!({}));
        assert_eq!(listing["result"]["resources"][1]["uri"], SKILL);
        let served = read_text(&mut peer, SKILL);
        let (_, body) = served.split_once("\n---\n").unwrap();
        assert!(body.contains(BINDING), "{body}");

        let listing = peer.request("skills/list", json!({}));
        let entry = &listing["result"]["skills"][0];
        let files = json!([{"uri": SKILL, "digest": digest(&served), "size": served.len()}]);
        assert_eq!(entry["resources"], files);
        assert_eq!(entry["frontmatter"]["name"], "text-report");

        let reply = peer.request("skills/get", json!({"uri": SKILL}));
        assert_eq!(&reply["result"]["skill"], entry);
        let reply = peer.request("skills/get", json!({"uri": "skill://no/SKILL.md"}));
        assert_eq!(reply["error"]["code"], -32602);
    }
}

#[test]
fn a_skill_is_a_prompt_that_is_bound_and_takes_arguments() {
    for mut peer in every_peer(&[]) {
        let listing = peer.request("prompts/list", json!({}));
        let name = &listing["result"]["prompts"][1]["name"];
        let params = json!({"name": name, "arguments": {"arguments": "my essay"}});
        let reply = peer.request("prompts/get", params);
        let content = &reply["result"]["messages"][0]["content"];
        let prompt = content["text"].as_str().unwrap();
        assert!(prompt.contains("my essay"));
        assert!(prompt.contains(BINDING), "{prompt}");
    }
}

#[test]
fn a_skill_points_to_the_broker_for_a_tool_that_is_not_listed() {
    let mut peer = Peer::greeted(&["--broker"], HANDSHAKE);
    let reply = peer.request("resources/read", json!({"uri": SKILL}));
    assert!(reply.to_string().contains("`use_capability`"), "{reply}");
}

#[test]
fn a_template_takes_its_variables_and_other_uris_are_not_found() {
    for mut peer in every_peer(&[]) {
        assert_eq!(read_text(&mut peer, "lab://notes/milk"), "milk");
        let not_found = if peer.is_stateless() { -32602 } else { -32002 };
        for uri in ["lab://notes/a/b", "skill://text-report/../../Cargo.toml"] {
            let reply = peer.request("resources/read", json!({"uri": uri}));
            assert_eq!(reply["error"]["code"], not_found);
        }
    }
}

#[test]
fn a_bundled_file_is_listed_and_read_under_an_encoded_uri() {
    let uri = "skill://tuning/assets/concert%20pitch.txt";
    let mut peer = Peer::greeted(&[], HANDSHAKE);
    let entry = peer.request("skills/get", json!({"uri": "skill://tuning/SKILL.md"}));
    assert_eq!(entry["result"]["skill"]["resources"][1]["uri"], uri);
    assert_eq!(read_text(&mut peer, uri), "440 Hz\n");
}

#[test]
fn the_last_page_has_no_cursor_even_when_it_is_full() {
    let mut peer = Peer::greeted(&["--many"], HANDSHAKE);
    let reply = peer.request("prompts/list", json!({}));
    let first = &reply["result"];
    assert_eq!(first["prompts"][499]["name"], "filler-498");

    let reply = peer.request("prompts/list", json!({"cursor": first["nextCursor"]}));
    let last = &reply["result"];
    assert_eq!(last["prompts"][0]["name"], "filler-499");
    assert_eq!(last["prompts"][499]["name"], "tuning");
    assert_eq!(last.get("nextCursor"), None);

    let reply = peer.request("prompts/list", json!({"cursor": "?"}));
    assert_eq!(reply["error"]["code"], -32602);
}

#[test]
fn a_subscriber_hears_of_served_skills_and_of_nothing_else() {
    let absent = "skill://absent/SKILL.md";
    for mut peer in every_peer(&[]) {
        if peer.is_stateless() {
            let wanted = json!({"notifications": {"resourceSubscriptions": [absent, SKILL]}});
            peer.send("subscriptions/listen", wanted);
            let acknowledgement = peer.next();
            let agreed = &acknowledgement["params"]["notifications"];
            assert_eq!(agreed, &json!({"resourceSubscriptions": [SKILL]}));
        } else {
            peer.listen();
            for uri in [absent, SKILL] {
                peer.request("resources/subscribe", json!({"uri": uri}));
            }
        }
        peer.call("extra__grow", json!({}));
        let first = peer.find(|it| it["method"] == "notifications/resources/updated");
        assert_eq!(first["params"]["uri"], SKILL);
    }
}
