//! A restriction holds however it is written, or else it is reported.

use serde_json::json;
use toolbind::{Builder, Caller, Code, Context, Effect, Registry, Rule, Tool};

use crate::calling::{at_once, call, call_in, demo, outside, shown, stub};

fn denying(pattern: &str) -> Registry {
    let schema = json!({"properties": {
        "force": {"type": "boolean"},
        "branch": {"type": "string"},
        "depth": {"type": "integer"},
        "mode": {"enum": ["soft", "hard"]},
    }});
    let wipe = Tool::from_fn("s", "wipe", schema, |_, _| Ok("ran")).outside(Default::default());
    let builder = Builder::default().tools([wipe, stub("s", "read")]);
    builder.allow("s/wipe").deny(pattern).build().unwrap()
}

fn codes(registry: &Registry) -> Vec<Code> {
    let warnings = registry.catalog().idle_rules();
    warnings.iter().map(|warning| warning.code).collect()
}

#[test]
fn a_condition_ignores_case_blanks_and_quotes() {
    for (condition, denied, passed) in [
        ("force:True", r#"{"force": true}"#, r#"{"force": false}"#),
        ("force: yes", r#"{"Force": true}"#, "{}"),
        (
            "branch: 'main'",
            r#"{"branch": "Main "}"#,
            r#"{"branch": "mainly"}"#,
        ),
        (
            r#""Branch":"rm *""#,
            r#"{"branch": "'rm'\t-r"}"#,
            r#"{"branch": "rmdir"}"#,
        ),
        ("depth: \"3\"", r#"{"depth": 3}"#, r#"{"depth": 30}"#),
        (
            "branch:rm:*",
            r#"{"branch": "rm"}"#,
            r#"{"branch": "rmdir x"}"#,
        ),
        ("branch:'a,b'", r#"{"branch": "a,b"}"#, r#"{"branch": "a"}"#),
        ("mode:HARD", r#"{"mode": "hard"}"#, r#"{"mode": "soft"}"#),
    ] {
        let registry = denying(&format!("s/wipe ({condition})"));
        assert!(
            call(&registry, "wipe", denied).contains("denied"),
            "{condition}"
        );
        assert_eq!(call(&registry, "wipe", passed), "ran", "{condition}");
        assert_eq!(codes(&registry), [] as [Code; 0]);
    }
}

#[test]
fn a_condition_that_cannot_be_read_covers_the_whole_tool_and_is_reported() {
    for condition in [
        "(rm*)",
        "(rm:*)",
        "()",
        "(force:)",
        "(force=true)",
        "(force:true",
        "(force:true),",
        "(forse:true)",
        "(force:maybe)",
        "(depth:>5)",
        "(branch:main|master)",
        "(branch:[main, master])",
        "(branch:!dev)",
        "(mode:hrad)",
        "(branch:main, force:true)",
    ] {
        let registry = denying(&format!("s/wipe{condition}"));
        assert!(
            call(&registry, "wipe", "{}").contains("denied"),
            "{condition}"
        );
        assert_eq!(call(&registry, "read", "{}"), "s/read");
        assert_eq!(codes(&registry), [Code::UnclearRule], "{condition}");
    }
}

#[test]
fn a_condition_on_many_tools_spares_those_without_its_argument() {
    for pattern in ["*(other:x)", "mcp__s(other:x)", "S(other:x)"] {
        assert_eq!(call(&denying(pattern), "wipe", "{}"), "ran");
    }
}

#[test]
fn a_name_may_hold_a_parenthesis() {
    for pattern in ["Git (work)/push", "git (work)/push(branch:main)"] {
        let registry = outside(&[("Git (work)", "push")])
            .deny(pattern)
            .build()
            .unwrap();
        assert!(call(&registry, "push", r#"{"branch": "main"}"#).contains("denied"));
    }
}

#[test]
fn a_rule_in_code_that_misses_its_linked_tool_fails_the_build() {
    for effect in [Effect::Allow, Effect::Ask, Effect::Deny] {
        for pattern in ["demo/gaetd", "mcp__demo__nothing_*", "demo.nothing(a:b)"] {
            let error = demo()
                .rules([Rule::new(effect, pattern)])
                .build()
                .unwrap_err();
            assert!(error.to_string().contains("matches no tool"), "{error}");
        }
    }
    // These may name a tool that is behind a feature, or of a server that comes later.
    for pattern in [
        "demo/gated",
        "demo/Gat*",
        "later/x",
        "demo_x",
        "mcp__demo__v2__x",
    ] {
        assert!(demo().deny(pattern).build().is_ok(), "{pattern}");
    }
    assert!(demo().without("demo").deny("demo/nothing").build().is_ok());
    assert_eq!(
        codes(&demo().deny("demo/gated").build().unwrap()),
        [] as [Code; 0]
    );
}

#[test]
fn written_rules_cover_a_tool_that_is_in_no_catalog() {
    let tool = std::sync::Arc::new(stub("host", "shell").builtin());
    for (pattern, is_denied) in [
        ("*", true),
        ("Shell", true),
        ("mcp__host__shell", true),
        ("host/shell(line:rm *)", true),
        ("host/shell(line:ls *)", false),
        ("other/shell", false),
    ] {
        let registry = Builder::default().deny(pattern).build().unwrap();
        let calling = registry.call_tool(&tool, r#"{"line": "rm x"}"#, Context::default());
        assert_eq!(
            shown(at_once(calling)).contains("denied"),
            is_denied,
            "{pattern}"
        );
    }
}

#[test]
fn a_turn_takes_restrictions_but_no_permission() {
    let registry = outside(&[("s", "risky")])
        .tools([stub("s", "safe")])
        .build()
        .unwrap();
    let turn = Context::new(Caller::default());
    turn.restrict(&[
        Rule::new(Effect::Deny, "safe"),
        Rule::new(Effect::Allow, "s/risky"),
    ]);
    assert!(call_in(turn.clone(), &registry, "safe").contains("denied"));
    assert!(call_in(turn, &registry, "risky").contains("needs approval"));
    assert_eq!(call(&registry, "safe", "{}"), "s/safe");
}
