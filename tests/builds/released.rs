//! Builds the programs in the manual of release 0.1.0 against today's code, and runs them.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::json;
use toolbind_testbed::remote::gateway::{CONFIG, Process, REGISTRATIONS};
use toolbind_testbed::sandbox::{Ran, Sandbox};
use toolbind_testbed::stage::{assert_has, eventually};

use crate::workspace::{ROOT, Workspace};

/// The programs that check their own results, and end.
const SELF_CHECKING: [&str; 13] = [
    "plugins-1",
    "plugins-2",
    "plugins-3",
    "skills-1",
    "skills-2",
    "skills-3",
    "agents-1",
    "agents-2",
    "agents-3",
    "policy-1",
    "serving-2",
    "serving-3",
    "serving-5",
];

/// A request that counts two words, on one line.
const CALL: &str = concat!(
    r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "#,
    r#""params": {"name": "word_count", "arguments": {"text": "a b"}}}"#,
);

/// `ROOT` stands for the project's folder.
const MANUAL_DEPENDENCIES: &str = "
    axum = { version = '0.8', default-features = false, features = ['http1', 'tokio'] }
    date.path = 'ROOT/plugins/date'
    myplugin.path = '../myplugin'
    serde_json = '1'
    tokio = { version = '1', features = ['macros', 'rt-multi-thread', 'signal'] }
    toolbind = { workspace = true, features = ['models', 'remote'] }
    wordcount.path = 'ROOT/plugins/wordcount'
";

/// The built programs. Free addresses stand in for the manual's ports 8080 and 9000.
struct Programs {
    workspace: Workspace,
    host_address: String,
    plugin_address: String,
}

impl Programs {
    fn build() -> Self {
        // Held during the build, so that no other test is given these ports.
        let host_port = TcpListener::bind("127.0.0.1:0").unwrap();
        let plugin_port = TcpListener::bind("127.0.0.1:0").unwrap();
        let programs = Self {
            workspace: Workspace::new("released"),
            host_address: host_port.local_addr().unwrap().to_string(),
            plugin_address: plugin_port.local_addr().unwrap().to_string(),
        };
        programs.write_sources();
        programs.write_manifest("myplugin", "toolbind.workspace = true");
        programs.write_manifest("manual", &MANUAL_DEPENDENCIES.replace("ROOT", ROOT));
        programs.workspace.succeed("build");
        programs
    }

    /// Writes each code block of the page to the path that stands above it.
    fn write_sources(&self) {
        let page = include_str!("released.md")
            .replace("127.0.0.1:8080", &self.host_address)
            .replace("127.0.0.1:9000", &self.plugin_address)
            .replace("../toolbind", ROOT);
        for block in page.split_terminator("\n````\n") {
            let (above, code) = block.split_once("`:\n````").unwrap();
            let (_, path) = above.rsplit_once('`').unwrap();
            let (_language, code) = code.split_once('\n').unwrap();
            self.workspace.write(&format!("crates/{path}"), code);
        }
    }

    fn write_manifest(&self, name: &str, dependencies: &str) {
        // The version tells `myplugin` from today's crate of that name.
        let package = format!("name = '{name}'\nversion = '0.0.0'\nedition = '2024'");
        let manifest = format!("[package]\n{package}\n[dependencies]\n{dependencies}\n");
        self.workspace
            .write(&format!("crates/{name}/Cargo.toml"), &manifest);
    }

    fn command(&self, name: &str, sandbox: &Sandbox) -> Command {
        sandbox.program(self.workspace.target().join("debug").join(name))
    }
}

#[test]
#[ignore = "builds two dozen programs"]
fn the_programs_of_the_released_manual_still_work() {
    let programs = Programs::build();
    for name in SELF_CHECKING {
        let sandbox = Sandbox::new();
        Ran::of(&mut programs.command(name, &sandbox)).ok();
    }
    run_the_readmes_agent(&programs);
    serve_on_stdio(&programs);
    serve_on_http(&programs);
    call_an_outside_server(&programs);
    register_a_remote_plugin(&programs, "remote-1");
    register_a_remote_plugin(&programs, "example-whoami");
}

fn run_the_readmes_agent(programs: &Programs) {
    let report = programs.workspace.succeed("test --workspace --bin agent");
    assert_has(&report, &["1 passed"]);

    let sandbox = Sandbox::new();
    let mut agent = programs.command("agent", &sandbox);
    let arguments = r#"{"text": "one two three"}"#;
    agent.args(["tool", "call", "text/word_count", arguments]);
    assert_eq!(Ran::of(&mut agent).ok(), "3\n");
}

/// Runs a program to its end, with this text on its stdin.
fn run_with_input(command: &mut Command, sandbox: &Sandbox, input: &str) -> Ran {
    let file = File::open(sandbox.write("input", input)).unwrap();
    Ran::of(command.stdin(file))
}

fn serve_on_stdio(programs: &Programs) {
    let sandbox = Sandbox::new();
    let ran = run_with_input(&mut programs.command("serving-1", &sandbox), &sandbox, CALL);
    assert_has(ran.ok(), &["words: 2"]);
}

fn serve_on_http(programs: &Programs) {
    let sandbox = Sandbox::new();
    let mut command = programs.command("serving-4", &sandbox);
    let _server = Process(command.env("TOOLBIND_TOKEN", "a-token").spawn().unwrap());
    eventually("the server listens", || {
        TcpStream::connect(&programs.host_address).is_ok()
    });
    let mut stream = TcpStream::connect(&programs.host_address).unwrap();
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: tools.example.com\r\nauthorization: Bearer a-token\r\n\
         content-type: application/json\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{CALL}",
        CALL.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert_has(&response, &["200 OK", "words: 2"]);
}

fn call_an_outside_server(programs: &Programs) {
    let sandbox = Sandbox::new();
    sandbox.configure(json!({"time": sandbox.script("time", "")}));
    sandbox.write(
        "time.tools",
        json!([{"name": "get_current_time", "inputSchema": {}}]),
    );
    let ran = Ran::of(&mut programs.command("bridging-1", &sandbox));
    assert_eq!(ran.ok(), "get_current_time {\"timezone\":\"UTC\"}\n");

    let mut agent = programs.command("example-agent", &sandbox);
    agent.envs([("OPENAI_BASE_URL", "unused"), ("OPENAI_MODEL", "unused")]);
    let typed = "/mcp-reconnect time\ny\n/mcp-reload\n";
    let ran = run_with_input(&mut agent, &sandbox, typed);
    assert_eq!(ran.ok(), "time: Connected, 10 tools\n".repeat(2));
    assert_eq!(sandbox.starts("time"), 4);
}

fn register_a_remote_plugin(programs: &Programs, plugin: &str) {
    let sandbox = Sandbox::new();
    let url = format!("http://{}", programs.plugin_address);
    let entry = json!({"url": url, "secret": "${WHOAMI_SECRET}", "server": "demo"});
    sandbox.write(
        CONFIG,
        json!({"remotePlugins": {"com.example.whoami": entry}}),
    );
    let arguments = [
        programs.plugin_address.clone(),
        format!("http://{}", programs.host_address),
    ];
    let start = |name| {
        let mut command = programs.command(name, &sandbox);
        command
            .args(&arguments)
            .env("WHOAMI_SECRET", "a secret")
            .stderr(Stdio::null());
        Process(command.spawn().unwrap())
    };
    let _host = start("remote-2");
    let _plugin = start(plugin);
    eventually("the plugin registers", || {
        sandbox.path(REGISTRATIONS).exists()
    });
    let registrations = sandbox.read(REGISTRATIONS);
    assert_has(&registrations, &["com.example.whoami", "Who am I"]);
}
