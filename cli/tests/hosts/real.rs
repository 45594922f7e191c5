//! The four hosts themselves, from an empty home, with a script as their model.

use std::time::Duration;

use serde_json::json;
use toolbind_testbed::hosts::{Agent, AgentHost, Run, Scope, Step};
use toolbind_testbed::outside::interop;
use toolbind_testbed::sandbox::Sandbox;
use toolbind_testbed::stage::assert_has;

use crate::client::{bound_name, write_skill};

const SKILL: &str = "Ask `mcp__my-time__get_current_time` for the time.";

fn time_server() -> String {
    interop()
        .join("py/bin/mcp-server-time")
        .display()
        .to_string()
}

fn each_host(check: impl Fn(AgentHost, &Sandbox, Agent)) {
    for host in AgentHost::ALL {
        println!("{}", host.name());
        let sandbox = Sandbox::new();
        check(host, &sandbox, Agent::set_up(host, &sandbox));
    }
}

/// Imports and installs. The user has told the host to run toolbind's tools unasked.
fn move_in(host: AgentHost, sandbox: &Sandbox, agent: &Agent, options: &[&str]) {
    sandbox.run(&["import", host.name()]).ok();
    sandbox
        .run(&[&["install", host.name()], options].concat())
        .ok();
    agent.approve("toolbind");
}

fn tokyo(tool: &str) -> Step {
    Step::call(tool, json!({"timezone": "Asia/Tokyo"}))
}

/// The tool that the catalog's first line names, which is all that Codex shows.
fn activate(first_turn: &str, skill: &str) -> Step {
    let (_, rest) = first_turn
        .split_once("Skills (load with ")
        .expect("no catalog");
    let (tool, skills) = rest.lines().next().unwrap().split_once("): ").unwrap();
    assert_has(skills, &[skill]);
    Step::call(tool, json!({"name": skill}))
}

/// Codex hands its model a result as JSON.
fn name_in(result: &str) -> String {
    bound_name(result, "my-time/get_current_time").into()
}

fn times_offered(run: &Run, tool: &str) -> usize {
    let listed = run.results().pop().unwrap();
    listed.lines().filter(|line| line.ends_with(tool)).count()
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_model_finds_a_skill_and_calls_what_it_binds_but_no_denied_tool() {
    each_host(|host, sandbox, agent| {
        let agent = agent.with_patience();
        agent.add_server(Scope::User, "my-time", &[&time_server()]);
        agent.deny("my-time", "convert_time");
        write_skill(sandbox, "home/team", "clock", SKILL);
        let skills = sandbox.path("home/team");
        move_in(
            host,
            sandbox,
            &agent,
            &["--skills", skills.to_str().unwrap()],
        );

        let mut name = String::new();
        let times =
            json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
        let run = agent.run(|turn| match turn.index {
            0 => activate(&turn.text, "clock"),
            1 => {
                name = name_in(&turn.last_result);
                tokyo(&name)
            }
            2 => Step::call(
                name.replace("get_current_time", "convert_time"),
                times.clone(),
            ),
            3 => Step::ListTools,
            _ => Step::Finish,
        });
        assert_has(run.results()[1], &["+09:00"]);
        assert!(!run.results()[2].contains("+09:00"), "{run:#?}");
        assert_eq!(times_offered(&run, "get_current_time"), 1, "{run:#?}");
        assert_eq!(times_offered(&run, "convert_time"), 0, "{run:#?}");
        assert_eq!(times_offered(&run, "word_count"), 0, "{run:#?}");
        let log = sandbox.run(&["log"]);
        assert_has(
            log.ok(),
            &[
                host.name(),
                "mcp__my-time__get_current_time",
                "left to host",
            ],
        );

        sandbox.run(&["uninstall", host.name()]).ok();
        agent.approve("my-time");
        let run = agent.play([Step::ListTools]);
        assert_eq!(times_offered(&run, "get_current_time"), 1, "{run:#?}");
        assert!(!run.results()[0].contains("toolbind"), "{run:#?}");
    });
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_model_loads_an_exported_skill_and_calls_what_it_binds_but_no_denied_tool() {
    each_host(|host, sandbox, agent| {
        let agent = agent.with_patience();
        agent.add_server(Scope::User, "my-time", &[&time_server()]);
        agent.deny("my-time", "convert_time");
        move_in(host, sandbox, &agent, &[]);
        let body = format!("{SKILL} Then use `mcp__my-time__convert_time`.");
        write_skill(sandbox, "home/team", "clock", &body);
        let skills = sandbox.path("home/team");
        let export = [
            "skill",
            "export",
            "clock",
            "--host",
            host.name(),
            "--skills",
        ];
        sandbox
            .run(&[&export[..], &[skills.to_str().unwrap()]].concat())
            .ok();

        let run = agent.run(|turn| match turn.index {
            0 => Step::LoadSkill("clock".into()),
            1 => tokyo(&name_in(&turn.last_result)),
            2 => Step::ListTools,
            _ => Step::Finish,
        });
        assert_has(&run.turns[0].text, &["clock"]);
        assert_has(
            run.results()[0],
            &["`mcp__my-time__convert_time` is unavailable"],
        );
        assert_has(run.results()[1], &["+09:00"]);
        assert_eq!(times_offered(&run, "convert_time"), 0, "{run:#?}");
    });
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_projects_server_runs_once_after_approval_and_gets_its_secret() {
    each_host(|host, sandbox, agent| {
        let agent = agent
            .with_patience()
            .with_env("CLOCK_TOKEN", "s3cret-value");
        let script = sandbox.write(
            "project/start.sh",
            format!("printenv CLOCK_TOKEN >> starts\nexec {}", time_server()),
        );
        agent.add_server(
            Scope::Project,
            "my-time",
            &["sh", script.to_str().unwrap(), "CLOCK_TOKEN"],
        );
        let shared = sandbox.read(host.config(Scope::Project));
        sandbox.run(&["import", host.name()]).ok();
        sandbox.run(&["plugin", "approve", "my-time"]).ok();
        let install = sandbox.run(&["install", host.name()]);
        assert_eq!(sandbox.read(host.config(Scope::Project)), shared);
        agent.approve("toolbind");
        agent.approve("my-time");

        let run = agent.play([Step::ListTools]);
        let starts = sandbox.read("project/starts");
        assert_has(&starts, &["s3cret-value"]);
        if host == AgentHost::Codex {
            assert_has(&install.stderr, &["`my-time` stays on in Codex"]);
            assert_eq!(times_offered(&run, "get_current_time"), 2, "{run:#?}");
        } else {
            assert_eq!(starts.lines().count(), 1);
            assert_eq!(times_offered(&run, "get_current_time"), 1, "{run:#?}");
        }
    });
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn a_hanging_or_broken_server_hides_no_other_and_the_model_hears_of_both() {
    each_host(|host, sandbox, agent| {
        let mut servers = json!({"fast": sandbox.script("fast", "")});
        sandbox.configure(servers.clone());
        sandbox.run(&["lock"]).ok();
        servers["slow"] = json!({"command": "sleep", "args": ["600"]});
        servers["broken"] = json!({"command": "/no/such/program"});
        sandbox.configure(servers);
        move_in(host, sandbox, &agent, &[]);
        // On a busy machine a host may start its model first. `slow` would cost it 10 s.
        let run = agent.run(|turn| match turn.index {
            0 => Step::ListTools,
            1..=3 if !turn.last_result.contains("fast__echo") => {
                std::thread::sleep(Duration::from_secs(1));
                Step::ListTools
            }
            _ => Step::Finish,
        });
        assert_eq!(times_offered(&run, "fast__echo"), 1, "{run:#?}");
        assert_has(
            &run.turns.last().unwrap().text,
            &["broken (down)", "slow (starting)"],
        );
    });
}

#[test]
#[ignore = "needs the programs of .ci/install"]
fn through_the_broker_a_call_runs_or_says_how_to_allow_it() {
    each_host(|host, sandbox, agent| {
        let agent = agent.with_patience();
        sandbox.configure(json!({"s": sandbox.script("s", "")}));
        write_skill(
            sandbox,
            "project/.agents/skills",
            "peek",
            "Use `mcp__s__look`.",
        );
        sandbox.run(&["install", host.name(), "--broker"]).ok();
        match host {
            // These stand for a user who agrees to the host's own question.
            AgentHost::Gemini => agent.approve("toolbind"),
            AgentHost::Opencode => {
                let config = sandbox.read(host.config(Scope::User));
                assert_has(&config, &["\"toolbind_*\": \"ask\""]);
                sandbox.write(
                    host.config(Scope::User),
                    config.replace("\"ask\"", "\"allow\""),
                );
            }
            AgentHost::Claude | AgentHost::Codex => {}
        }
        let look = json!({"action": "call", "capability_id": "mcp-tool:s/look", "arguments": {}});
        let outcome = || {
            let run = agent.run(|turn| match turn.index {
                0 => activate(&turn.text, "peek"),
                1 => Step::call(bound_name(&turn.last_result, "s/look"), look.clone()),
                _ => Step::Finish,
            });
            run.results()[1].to_owned()
        };
        if let AgentHost::Claude | AgentHost::Codex = host {
            let command = "toolbind rule allow mcp__s__look";
            assert_has(&outcome(), &["nobody could be asked", command]);
            sandbox.run(&["rule", "allow", "mcp__s__look"]).ok();
        }
        assert_has(&outcome(), &["look {}"]);
    });
}
