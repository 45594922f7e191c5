//! The `whoami` example, run as its page says.

use serde_json::json;

use toolbind_testbed::remote::gateway::{CONFIG, Listening, run, serve_command};
use toolbind_testbed::sandbox::{Ran, Sandbox};

#[tokio::test]
#[ignore = "builds an example"]
async fn the_example_joins_names_the_user_and_leaves_on_ctrl_c() {
    let (example, sandbox) = (toolbind_testbed::example::build("whoami"), Sandbox::new());
    let page = include_str!("../../../docs/remote.md");
    let config = page
        .split("```json\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    sandbox.write(CONFIG, json!({"remotePlugins": {}}));
    let secret = [("WHOAMI_SECRET", "a long random text")];
    let host = Listening::start(&sandbox, serve_command(&sandbox).envs(secret)).await;
    // The plugin's port is not known yet, but a disabled entry lets it register.
    sandbox.write(CONFIG, config);
    let mut command = sandbox.program(example);
    command
        .args(["127.0.0.1:0", &host.client.base_url])
        .envs(secret);
    let mut plugin = Listening::start(&sandbox, &mut command).await;
    sandbox.write(
        CONFIG,
        config.replace("http://127.0.0.1:9000", &plugin.client.base_url),
    );
    run(&sandbox, "plugin enable demo").ok();
    host.client.comes_to_list("demo__", &["whoami"]).await;

    let call = [
        "--config",
        "host.json",
        "tool",
        "call",
        "demo/whoami",
        "--user",
        "ann",
    ];
    assert_eq!(
        Ran::of(sandbox.command(&call).envs(secret)).ok().trim(),
        "ann"
    );
    plugin.process.signal("INT");
    plugin.process.ends_well().await;
    host.client.comes_to_list("demo__", &[]).await;
}
