//! No process outlives its host or its server.

use serde_json::json;
use toolbind::Host;
use toolbind_testbed::grandchild;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::call;

async fn host_with_a_grandchild(sandbox: &Sandbox) -> Host {
    sandbox.configure(json!({"s": grandchild::entry(sandbox, "")}));
    let host = sandbox.host();
    assert!(!call(&host, "s/echo", json!({})).await.is_error);
    host
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grandchild_ends_when_its_host_is_dropped() {
    let sandbox = Sandbox::new();
    let host = host_with_a_grandchild(&sandbox).await;
    drop(host);
    grandchild::assert_gone(&sandbox);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_grandchild_ends_when_its_server_is_removed_though_a_catalog_holds_its_tools() {
    let sandbox = Sandbox::new();
    let host = host_with_a_grandchild(&sandbox).await;
    let _old_catalog = host.registry().catalog();
    host.bridge().remove("s");
    grandchild::assert_gone(&sandbox);
}
