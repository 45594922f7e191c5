//! A lock holds while its server runs.

use serde_json::json;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::{assert_has, call, eventually, tools};

async fn locked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"s": sandbox.script("s", ""), "t": sandbox.script("t", "modern")}));
    let host = sandbox.host();
    let changes = host.lock().await.unwrap();
    assert_has(&changes[0].message, &["`s` is new, with 9 tools"]);
    host.bridge().shutdown().await;
    sandbox
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_that_appears_in_a_running_server_is_held_back_until_the_next_lock() {
    let sandbox = locked().await;
    let host = sandbox.host();
    let warnings = || host.bridge().list().remove(0).diagnostics;
    call(&host, "s/grow", json!({})).await;
    eventually("the warnings", || warnings().len() == 2);
    assert!(!tools(&host, "s").contains(&"grown".into()));

    host.lock().await.unwrap();
    assert_eq!(warnings(), []);
    assert_eq!(call(&host, "s/grown", json!({})).await.text(), "grown {}");
}
