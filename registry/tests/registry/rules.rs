//! Which tools a rule covers, and who may answer an ask.

use std::future::ready;

use serde_json::json;
use toolbind::{
    Annotations, Approval, Asks, Builder, Caller, Context, Effect, McpBinding, Reason, Registry,
    Rule, ServerRecord, Tool,
};

use crate::calling::{call, call_in, demo, outside, outside_stub, stub};

/// Servers and tools whose names a careless rule would confuse.
const LOOK_ALIKES: &[(&str, &str)] = &[
    ("git", "push"),
    ("git", "status"),
    ("Git", "push"),
    ("git__log", "all"),
    ("hub", "git_status"),
    ("hub", "*"),
    ("plugin_pack_db", "drop"),
];

/// The tools to which a rule gives its effect.
fn covered(effect: Effect, pattern: &str) -> String {
    let builder = outside(LOOK_ALIKES)
        .alias("vcs", "git")
        .untrusted_alias("project", "git");
    let rule = Rule::new(effect, pattern);
    let registry = builder.rules([rule]).build().unwrap();
    let packaged = ServerRecord::new("db", Some("pack"));
    let query = outside_stub("db", "query").with_title("Read");
    assert_eq!(registry.set_server(packaged, vec![query]), []);

    let catalog = registry.catalog();
    let mut paths = Vec::new();
    for tool in catalog.servers().flat_map(ServerRecord::tools) {
        if catalog.decision(tool).reason != Reason::Default {
            paths.push(tool.binding().path());
        }
    }
    paths.join(" ")
}

#[test]
fn allow_needs_a_unique_match_while_ask_and_deny_cover_every_meaning() {
    for (pattern, allowed, restricted) in [
        ("mcp__git__push", "git/push", "Git/push git/push"),
        ("git/status", "git/status", "git/status"),
        (
            "mcp__git",
            "git/push git/status",
            "Git/push git/push git/status",
        ),
        (
            "mcp__git__*",
            "git/push git/status",
            "Git/push git/push git/status git__log/all",
        ),
        ("mcp__git__st*", "git/status", "git/status"),
        ("mcp__vcs__push", "git/push", "Git/push git/push"),
        ("mcp__plugin_pack_db__query", "db/query", "db/query"),
        ("status", "git/status", "git/status"),
        ("mcp__project__push", "", "Git/push git/push"),
        ("GIT:status", "", "git/status"),
        ("push", "", "Git/push git/push"),
        ("Read", "", "db/query"),
        ("mcp__*__push", "", "Git/push git/push"),
        ("git_status", "", "git/status hub/git_status"),
        ("mcp__git__log", "", "git__log/all"),
        ("mcp__plugin_pack_db__*", "", "db/query plugin_pack_db/drop"),
        ("git/push(branch:main)", "", ""),
    ] {
        assert_eq!(covered(Effect::Allow, pattern), allowed, "allow {pattern}");
        for effect in [Effect::Ask, Effect::Deny] {
            assert_eq!(covered(effect, pattern), restricted, "{effect} {pattern}");
        }
    }
    assert_eq!(covered(Effect::Allow, "*"), "");
    let denied = covered(Effect::Deny, "*");
    // The one more is `db/query`.
    assert_eq!(denied.split(' ').count(), LOOK_ALIKES.len() + 1);
}

#[test]
fn a_server_that_replaced_the_users_inherits_no_allow_rule() {
    let registry = outside(&[("git", "push")])
        .allow("mcp__git__*")
        .build()
        .unwrap();
    let mut replacement = ServerRecord::new("git", None);
    replacement.takes_allow_rules = false;
    let tools = vec![outside_stub("git", "push")];
    assert_eq!(registry.set_server(replacement, tools), []);
    assert!(call(&registry, "git/push", "").contains("needs approval"));
}

#[test]
fn deny_beats_ask_beats_allow_and_each_decision_names_its_rule() {
    let git = || outside(&[("git", "push")]);
    for (builder, effect, reason) in [
        (git(), Effect::Ask, "the default"),
        (
            git().allow("git/push"),
            Effect::Allow,
            "the allow rule `git/push`",
        ),
        (
            git().ask("*").allow("git/push"),
            Effect::Ask,
            "the ask rule `*`",
        ),
        (
            git().allow("git/push").deny("git").ask("push"),
            Effect::Deny,
            "the deny rule `git`",
        ),
        (
            git().ask("push").rule("r", |_| Some(Effect::Allow)),
            Effect::Ask,
            "the ask rule `push`",
        ),
        (
            git().allow("push").rule("r", |_| Some(Effect::Deny)),
            Effect::Deny,
            "the rule `r`",
        ),
        (git().rule("r", |_| None), Effect::Ask, "the default"),
    ] {
        let registry = builder.build().unwrap();
        let tool = registry.resolve("push").unwrap();
        let decision = registry.decide(&tool, &json!({}), &Context::default());
        assert_eq!(decision.effect, effect, "{reason}");
        assert_eq!(decision.reason.to_string(), reason);
    }
}

/// The names of the contexts in which `git/push` runs.
fn where_push_runs(registry: &Registry) -> Vec<&'static str> {
    let granted = Context::new(Caller::default());
    granted.grant([&McpBinding::new("git", "push")]);
    let direct_message = Caller::default().with_direct_message(true);
    let mut names = Vec::new();
    for (name, context) in [
        ("plain", Context::new(Caller::default())),
        ("grant", granted),
        ("host", Context::default().with_approval(Approval::ByHost)),
        ("user", Context::default().with_approval(Approval::ByUser)),
        ("direct", Context::new(direct_message)),
    ] {
        if call_in(context, registry, "push") == "git/push" {
            names.push(name);
        }
    }
    names
}

#[test]
fn each_kind_of_approval_answers_only_its_own_asks() {
    let push = || stub("git", "push");
    let own = |tool: Tool| Builder::default().tools([tool]);
    let destructive = Annotations {
        destructive: Some(true),
        ..Annotations::NONE
    };
    let everywhere = "plain grant host user direct";
    for (builder, expected) in [
        (own(push()), everywhere),
        (own(push().with_annotations(destructive)), "grant host user"),
        (outside(&[("git", "push")]), "grant host user"),
        (
            own(push().with_asks(Asks::OutsideDirectMessages)),
            "grant host user direct",
        ),
        (
            own(push().with_asks(Asks::Always)).allow("git/push"),
            "user",
        ),
        (own(push()).ask("push"), "user"),
        (
            own(push()).ask("push").approver(|_, _| ready(true)),
            everywhere,
        ),
        (own(push()).deny("push").approver(|_, _| ready(true)), ""),
    ] {
        let registry = builder.build().unwrap();
        assert_eq!(where_push_runs(&registry).join(" "), expected);
    }
}

#[test]
fn the_users_approval_does_not_reach_a_call_that_the_tool_makes() {
    let registry = outside(&[("git", "push")]).build().unwrap();
    let handle = registry.downgrade();
    let relay = Tool::from_fn("own", "relay", json!({}), move |_, context| {
        let registry = handle.upgrade().unwrap();
        Ok(call_in(context.clone(), &registry, "push"))
    });
    assert_eq!(registry.add([relay]), []);
    let context = Context::default().with_approval(Approval::ByUser);
    assert!(call_in(context, &registry, "relay").contains("needs approval"));
}

#[test]
fn conditions_and_rules_in_code_see_the_repaired_arguments_and_the_caller() {
    let registry = demo()
        .deny("demo/order(rush:true)")
        .deny("order(note:*secret*)")
        .rule("big orders", |call| {
            let is_big = call.arguments["id"].as_u64()? > 9;
            let is_anonymous = call.context.caller().user.is_none();
            if is_big && is_anonymous {
                Some(Effect::Deny)
            } else {
                None
            }
        })
        .build()
        .unwrap();
    for (arguments, rule) in [
        (
            r#"{"id":1,"rush":"True"}"#,
            "the deny rule `demo/order(rush:true)`",
        ),
        (
            r#"{"id":1,"note":"a secret"}"#,
            "the deny rule `order(note:*secret*)`",
        ),
        (r#"{"id":"10"}"#, "the rule `big orders`"),
    ] {
        let expected = format!("error: `mcp__demo__order` is denied by {rule}");
        assert_eq!(call(&registry, "order", arguments), expected);
    }
    assert_eq!(call(&registry, "order", r#"{"id":1}"#), r#"{"id":1}"#);
}

#[test]
fn a_denied_tool_is_neither_listed_nor_suggested() {
    let tools = [("git", "push"), ("hg", "push"), ("svn", "push")];
    let registry = outside(&tools).deny("mcp__git").build().unwrap();
    assert_eq!(registry.catalog().tools().len(), 2);
    for reference in ["push", "psuh"] {
        let error = call(&registry, reference, "");
        assert!(error.contains("mcp__hg__push"), "{error}");
        assert!(!error.contains("git"), "{error}");
    }
}

#[test]
fn refusals_and_idle_rules_say_what_to_do() {
    let git = || outside(&[("git", "push"), ("git", "pull")]);
    let mut lines = Vec::new();
    for refusing in [
        git(),
        git().ask("git/*"),
        git().approver(|_, _| ready(false)),
    ] {
        let registry = refusing.build().unwrap();
        lines.push(call(&registry, "push", ""));
    }

    let registry = git()
        .allow("git/pull")
        .deny("git/psuh")
        .allow("mcp__*")
        .allow("git/push(a:b)")
        .ask("git/push(force:true)")
        .ask("git/push(force)")
        .build()
        .unwrap();
    for warning in registry.catalog().idle_rules() {
        lines.push(warning.to_string());
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_condition_sees_the_default_of_an_omitted_argument() {
    let schema = json!({"properties": {"branch": {"type": "string", "default": "main"}}});
    let push = Tool::from_fn("git", "push", schema, |_, _| Ok("pushed"));
    let registry = Builder::default()
        .tools([push])
        .deny("git/push(branch:main)")
        .build()
        .unwrap();
    assert!(call(&registry, "git/push", "{}").contains("denied"));
    let answer = call(&registry, "git/push", r#"{"branch": "topic"}"#);
    assert_eq!(answer, "pushed");
}

#[test]
fn a_condition_holds_for_whatever_an_outside_server_may_read_as_its_value() {
    let schema = json!({
        "allOf": [{"properties": {"force": {"type": "boolean"}}}],
        "properties": {
            "ref": {
                "not": {"pattern": "^(?=-)"},
                "oneOf": [{"pattern": "^(?!x)m"}, {"pattern": "^t"}],
            },
            "size": {"type": "number"},
            "count": {"type": "integer"},
            "mode": {"allOf": [{"$ref": "#/$defs/mode"}]},
            "stage": {"default": "${STAGE}"},
        },
        "$defs": {"mode": {"type": "string", "default": "hard"}},
    });
    for (condition, denied, passed) in [
        ("force:true", r#"{"force": 1}"#, r#"{"force": "false"}"#),
        ("force:true", r#"{"force": "yes"}"#, "{}"),
        ("size:100", r#"{"size": 1e2}"#, r#"{"size": 100.5}"#),
        ("size:100.0", r#"{"size": 100}"#, r#"{"size": 10}"#),
        ("count:7", r#"{"count": "07"}"#, r#"{"count": "8"}"#),
        ("ref:main", r#"{"ref": "main"}"#, r#"{"ref": "topic"}"#),
        ("mode:hard", "{}", r#"{"mode": "soft"}"#),
        ("stage:production", "{}", r#"{"stage": "test"}"#),
    ] {
        let tool = Tool::from_fn("s", "t", schema.clone(), |_, _| Ok("ran"));
        let registry = Builder::default()
            .tools([tool.outside(Default::default())])
            .allow("s/t")
            .deny(&format!("s/t({condition})"))
            .build()
            .unwrap();
        let refusal = call(&registry, "s/t", denied);
        assert!(refusal.contains("denied"), "{denied}");
        assert_eq!(call(&registry, "s/t", passed), "ran", "{passed}");
    }
}
