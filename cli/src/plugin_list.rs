//! `plugin list`.

use serde::Serialize;
use toolbind::Host;
use toolbind::bridge::Status;
use toolbind::host::Admission;
use toolbind::remote::RemoteEntry;

use crate::output::{Failure, Output, diagnose};
use crate::terminal::with_progress;

#[derive(Serialize)]
struct Row {
    name: String,
    kind: &'static str,
    status: &'static str,
    /// `None` while the tools are not known.
    tools: Option<usize>,
    /// Why it is not in use.
    reason: Option<String>,
}

pub(crate) async fn run(host: &Host, connect: bool, output: Output) -> Result<(), Failure> {
    // Each failure shows in its own row.
    with_progress(host, host.bridge().connect_where(|_| connect)).await;
    let (plan, catalog, reports) = (host.plan(), host.registry().catalog(), host.bridge().list());
    reports
        .iter()
        .flat_map(|report| &report.diagnostics)
        .for_each(diagnose);
    let row = |name: &str, kind, status, reason| Row {
        name: name.into(),
        kind,
        status,
        tools: None,
        reason,
    };
    let running = |name: &str, kind| {
        let report = reports.iter().find(|report| report.name == name)?;
        let (status, reason) = match &report.status {
            Status::Failed(reason) => ("failed", Some(reason.clone())),
            Status::Connected => ("connected", None),
            _ if report.tools.is_some() => ("locked", None),
            _ => ("not started", None),
        };
        Some(Row {
            tools: report.tools,
            ..row(name, kind, status, reason)
        })
    };
    let mut rows = Vec::new();
    for plugin in host.registry().linked().plugins() {
        rows.push(match catalog.server(plugin.server) {
            _ if plan.disables(plugin.package) || plan.disables(plugin.server) => {
                row(plugin.package, "linked", "disabled", None)
            }
            Some(server) if running(plugin.server, "").is_none() => Row {
                tools: Some(server.tools().len()),
                ..row(plugin.package, "linked", "enabled", None)
            },
            _ => row(
                plugin.package,
                "linked",
                "shadowed",
                Some("a config has a server of this name".into()),
            ),
        });
    }
    for plugin in &plan.plugins {
        rows.push(row(
            &plugin.name,
            "folder",
            if plan.disables(&plugin.name) {
                "disabled"
            } else {
                "enabled"
            },
            None,
        ));
    }
    for (server, admission) in &plan.servers {
        let (name, kind) = (&server.name, server.transport().name());
        rows.extend(match (admission, server.problem()) {
            (Admission::Disabled, _) => Some(row(name, kind, "disabled", None)),
            (Admission::Shadowed, _) => Some(row(
                name,
                kind,
                "shadowed",
                Some("another server has this name".into()),
            )),
            (Admission::Unapproved, _) => Some(row(
                name,
                kind,
                "needs approval",
                Some("review it with `toolbind plugin approve`".into()),
            )),
            (Admission::Admitted, Some(problem)) => running(name, kind).map(|row| Row {
                status: "unusable",
                reason: Some(problem),
                ..row
            }),
            (Admission::Admitted, None) => running(name, kind),
        });
    }
    let configs = plan
        .configs
        .iter()
        .filter(|config| config.origin != toolbind::bridge::Origin::Project);
    for entry in configs.flat_map(RemoteEntry::all_in).flatten() {
        let idle = row(
            &entry.server,
            "http",
            if entry.enabled {
                "not registered"
            } else {
                "disabled"
            },
            None,
        );
        rows.push(running(&entry.server, "http").unwrap_or(idle));
    }
    if output.json {
        return output.value(&rows);
    }
    // A log's tail is too long for a table.
    rows.iter()
        .filter_map(|row| row.reason.as_ref())
        .filter(|reason| reason.contains('\n'))
        .for_each(crate::output::note);
    let cells = |row: Row| {
        let reason = row
            .reason
            .unwrap_or_default()
            .lines()
            .next()
            .unwrap_or_default()
            .into();
        [
            row.name,
            row.kind.into(),
            row.status.into(),
            row.tools.map_or("-".into(), |count| count.to_string()),
            reason,
        ]
    };
    output.table(
        ["PLUGIN", "KIND", "STATUS", "TOOLS", ""],
        rows.into_iter().map(cells),
    )
}
