//! The `whoami` example, run as its page says.

use serde_json::json;
use toolbind_testbed::example;
use toolbind_testbed::remote::gateway::{CONFIG, Listening, run, serve_command};
use toolbind_testbed::sandbox::{Ran, Sandbox};

use crate::manual::first_block;

#[tokio::test]
#[ignore = "builds an example"]
async fn the_example_joins_names_the_user_and_leaves_on_ctrl_c() {
    let example = example::build("whoami");
    let config = first_block(include_str!("../../../docs/remote.md"), "json");
    let secret = [("WHOAMI_SECRET", "a long random text")];
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, json!({"remotePlugins": {}}));
    let host = Listening::start(&sandbox, serve_command(&sandbox).envs(secret)).await;

    // The plugin's port is not known yet, but a disabled entry lets it register.
    sandbox.write(CONFIG, config);
    let mut command = sandbox.program(example);
    command.args(["127.0.0.1:0", &host.client.base_url]);
    let mut plugin = Listening::start(&sandbox, command.envs(secret)).await;
    let config = config.replace("http://127.0.0.1:9000", &plugin.client.base_url);
    sandbox.write(CONFIG, config);
    run(&sandbox, "plugin enable demo").ok();
    host.client.comes_to_list("demo__", &["whoami"]).await;

    let mut call = sandbox.command(&["--config", "host.json"]);
    call.args(["tool", "call", "demo/whoami", "--user", "ann"]);
    assert_eq!(Ran::of(call.envs(secret)).ok().trim(), "ann");

    plugin.process.signal("INT");
    plugin.process.ends_well().await;
    host.client.comes_to_list("demo__", &[]).await;
}
