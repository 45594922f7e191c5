//! `approvals.json`.

use serde_json::json;
use toolbind_testbed::sandbox::Sandbox;

use crate::project::{project, run, stored};

/// Whether the server `notes` and the skill `triage` count as approved.
fn approved(sandbox: &Sandbox) -> [bool; 2] {
    let statuses = run(sandbox, "plugin list --json").column("status");
    let skill = run(sandbox, "skill show triage --json").json();
    [
        statuses.contains(&"locked".into()),
        skill["approved"] == true,
    ]
}

#[test]
fn approvals_hold_also_after_another_is_recorded() {
    let sandbox = project();
    assert_eq!(approved(&sandbox), [true, true]);
    let grant = &run(&sandbox, "skill show triage --json").json()["grant"];
    assert_eq!(
        grant["tools"][0]["callable_name"],
        json!("mcp__notes__write_note")
    );

    run(&sandbox, "plugin add other --project -- true").ok();
    assert_eq!(approved(&sandbox), [true, true]);
}

#[test]
fn an_approval_still_covers_only_the_content_that_was_approved() {
    let sandbox = project();
    sandbox.write(
        "project/.mcp.json",
        stored("project.mcp.json").replace("3.10", "3.1"),
    );
    sandbox.write(
        "project/.claude/skills/triage/references/order.md",
        "Newest first.\n",
    );
    assert_eq!(approved(&sandbox), [false, false]);
}
