//! `approvals.json`.

use toolbind_testbed::sandbox::Sandbox;

use crate::project::{project, run, stored};

/// Whether the server `notes` counts as approved. Only then is its status `locked`.
fn is_server_approved(sandbox: &Sandbox) -> bool {
    let statuses = run(sandbox, "plugin list --json").column("status");
    statuses.contains(&"locked".into())
}

fn is_skill_approved(sandbox: &Sandbox) -> bool {
    let skill = run(sandbox, "skill show triage --json").json();
    skill["approved"] == true
}

#[test]
fn approvals_hold_also_after_another_is_recorded() {
    let sandbox = project();
    assert!(is_server_approved(&sandbox));
    assert!(is_skill_approved(&sandbox));
    let skill = run(&sandbox, "skill show triage --json").json();
    let granted = &skill["grant"]["tools"][0];
    assert_eq!(granted["callable_name"], "mcp__notes__write_note");

    run(&sandbox, "plugin add other --project -- true").ok();
    assert!(is_server_approved(&sandbox));
    assert!(is_skill_approved(&sandbox));
}

#[test]
fn an_approval_still_covers_only_the_content_that_was_approved() {
    let sandbox = project();
    let config = stored("project.mcp.json").replace("3.10", "3.1");
    sandbox.write("project/.mcp.json", config);
    let skill_file = "project/.claude/skills/triage/references/order.md";
    sandbox.write(skill_file, "Newest first.\n");
    assert!(!is_server_approved(&sandbox));
    assert!(!is_skill_approved(&sandbox));
}
