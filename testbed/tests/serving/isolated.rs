//! Runs other people's programs against a fixture server, in a network of their own.

use std::process::Command;

use toolbind_testbed::outside::interop;

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/serving/scripts");

/// Starts the server, and sets `URL` once it listens.
const PRELUDE: &str = r#"
ip link set lo up
mkfifo address
"$SERVER" --http > address 2> /dev/null &
trap "kill $!" EXIT
read -r address < address
URL="http://$address/mcp"
"#;

/// Runs a shell script that must succeed, with the outside programs and no network but loopback.
/// `$URL` is the endpoint of `server`, started with `--http`. Gives stdout, and then stderr.
pub(crate) fn isolated(server: &str, script: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new("unshare")
        .args(["-rn", "sh", "-ec", &format!("{PRELUDE}{script}")])
        .env_clear()
        .env("PATH", search_path())
        .env("HOME", home.path())
        .env("INTEROP", interop())
        .env("SERVER", server)
        .env("SCRIPTS", SCRIPTS)
        .current_dir(&home)
        .output()
        .unwrap();
    let bytes = [output.stdout, output.stderr].concat();
    let text = String::from_utf8_lossy(&bytes).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

fn search_path() -> String {
    let mut path = String::new();
    for folder in ["node/bin", "npm/node_modules/.bin", "py/bin"] {
        path += &format!("{}:", interop().join(folder).display());
    }
    path + "/usr/bin:/bin:/usr/sbin:/sbin"
}
