//! The harness for real agent hosts, tried on a server that each host starts itself.
#![cfg(target_os = "linux")]

use serde_json::json;
use toolbind_testbed::hosts::{Agent, AgentHost, Scope, Step};
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::assert_has;

const SKILL: &str = "---\nname: greet\ndescription: Greets people.\n---\nSay \"ahoy\" twice.\n";

/// Starts the server only if the host has the variable.
const NEEDS_VARIABLE: &str = "printenv LANG >&2 && exec mcp-server-time";

/// The name that a host's model must call.
fn spelled(host: AgentHost, server: &str, tool: &str) -> String {
    match host {
        AgentHost::Claude => format!("mcp__{server}__{tool}"),
        AgentHost::Codex => format!("mcp__{}__{tool}", server.replace('-', "_")),
        AgentHost::Gemini => format!("mcp_{server}_{tool}"),
        AgentHost::Opencode => format!("{server}_{tool}"),
    }
}

/// The user has the server `my-time` and a skill, and the project has `shared`.
fn furnished(host: AgentHost, sandbox: &Sandbox) -> Agent<'_> {
    let agent = Agent::set_up(host, sandbox).with_patience();
    let program = interop().join("py/bin/mcp-server-time");
    let command = [program.to_str().unwrap(), "--local-timezone", "UTC"];
    agent.add_server(Scope::User, "my-time", &command);
    agent.add_server(Scope::Project, "shared", &["sh", "-c", NEEDS_VARIABLE]);
    agent.approve("my-time");
    agent.approve("shared");
    agent.deny("shared", "get_current_time");
    let folder = match host {
        AgentHost::Claude => ".claude",
        _ => ".agents",
    };
    sandbox.write(&format!("home/{folder}/skills/greet/SKILL.md"), SKILL);
    agent.with_env("LANG", "C.UTF-8")
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn each_host_runs_a_tool_by_its_exact_name_and_by_no_other() {
    for host in AgentHost::ALL {
        println!("{}", host.name());
        let sandbox = Sandbox::new();
        let right = spelled(host, "my-time", "get_current_time");
        let denied = spelled(host, "shared", "get_current_time");
        let call = |name: &str| Step::call(name, json!({"timezone": "Asia/Tokyo"}));
        let run = furnished(host, &sandbox).play([
            call(&right),
            call("my-time__get_current_time"),
            call(&denied),
            Step::ListTools,
            Step::LoadSkill("greet".into()),
            Step::LoadSkill("absent".into()),
        ]);
        let [time, wrong, refused, listed, skill, no_skill] = run.results()[..] else {
            panic!("{run:#?}");
        };

        assert_has(time, &["\"Asia/Tokyo\"", "+09:00"]);
        for failure in [wrong, refused] {
            assert_has(failure, &["get_current_time"]);
            assert!(!failure.contains("+09:00"), "{failure}");
        }
        let is_listed = |name: &str| listed.lines().any(|line| line == name);
        assert!(is_listed(&right), "{listed}");
        assert!(is_listed(&spelled(host, "shared", "convert_time")));
        assert!(!is_listed(&denied), "{listed}");

        assert_has(&run.turns[0].text, &["greet"]);
        assert!(!run.turns[0].text.contains("ahoy"));
        assert_has(skill, &["Say \"ahoy\" twice."]);
        assert!(!no_skill.contains("ahoy"), "{no_skill}");
        assert_has(&run.ran.stdout, &["done"]);
    }
}
