//! `plugin list`.

use serde::Serialize;
use toolbind::bridge::{ServerReport, Status};
use toolbind::host::{Admission, Plan, PlannedServer};
use toolbind::{Host, Plugin};

use super::remote_entries::remote_entries;
use crate::failure::Failure;
use crate::terminal::{Output, diagnose_all, note, print_json, print_table, with_progress};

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

impl Row {
    fn new(name: &str, kind: &'static str, status: &'static str) -> Self {
        Self {
            name: name.into(),
            kind,
            status,
            tools: None,
            reason: None,
        }
    }

    fn because(mut self, reason: &str) -> Self {
        self.reason = Some(reason.into());
        self
    }

    fn cells(self) -> [String; 5] {
        let tools = self.tools.map_or("-".into(), |count| count.to_string());
        let reason = self.reason.unwrap_or_default();
        let first_line = reason.lines().next().unwrap_or_default().into();
        [
            self.name,
            self.kind.into(),
            self.status.into(),
            tools,
            first_line,
        ]
    }
}

pub(crate) async fn list(host: &Host, connect: bool, output: Output) -> Result<(), Failure> {
    if connect {
        // Each failure shows in its own row.
        with_progress(host, host.connect_all()).await;
    }
    let reports = host.bridge().list();
    diagnose_all(reports.iter().flat_map(|report| &report.diagnostics));
    let rows = rows(host, &reports);
    let has_failed = connect
        && rows
            .iter()
            .any(|row| matches!(row.status, "failed" | "unusable"));
    // A failure decides the exit code, even if the reader has closed the pipe.
    let printed = print_rows(rows, output);
    if has_failed {
        return Err(Failure::Reported);
    }
    printed
}

fn print_rows(rows: Vec<Row>, output: Output) -> Result<(), Failure> {
    if output == Output::Json {
        return print_json(&rows);
    }
    // A log's tail is too long for a table.
    for reason in rows.iter().filter_map(|row| row.reason.as_ref()) {
        if reason.contains('\n') {
            note(reason);
        }
    }
    let heading = ["PLUGIN", "KIND", "STATUS", "TOOLS", ""];
    print_table(heading, rows.into_iter().map(Row::cells))
}

fn rows(host: &Host, reports: &[ServerReport]) -> Vec<Row> {
    let plan = host.plan();
    let mut rows = Vec::new();
    for plugin in host.registry().linked().plugins() {
        rows.push(linked_row(plugin, host, &plan, reports));
    }
    for plugin in &plan.plugins {
        let status = if plan.disables(&plugin.name) {
            "disabled"
        } else {
            "enabled"
        };
        rows.push(Row::new(&plugin.name, "folder", status));
    }
    for server in &plan.servers {
        rows.extend(server_row(server, reports));
    }
    for entry in plan.configs.iter().flat_map(remote_entries) {
        let status = if entry.enabled {
            "not registered"
        } else {
            "disabled"
        };
        let idle = Row::new(&entry.server, "http", status);
        rows.push(bridged_row(&entry.server, "http", reports).unwrap_or(idle));
    }
    rows
}

fn linked_row(plugin: &Plugin, host: &Host, plan: &Plan, reports: &[ServerReport]) -> Row {
    let row = |status| Row::new(plugin.package, "linked", status);
    if plan.disables_linked(plugin) {
        return row("disabled");
    }
    let is_replaced = reports.iter().any(|report| report.name == plugin.server);
    match host.registry().catalog().server(plugin.server) {
        Some(server) if !is_replaced => Row {
            tools: Some(server.tools().len()),
            ..row("enabled")
        },
        _ => row("shadowed").because("a config has a server of this name"),
    }
}

fn server_row(server: &PlannedServer, reports: &[ServerReport]) -> Option<Row> {
    let kind = server.entry.transport.name();
    let row = |status| Row::new(&server.name, kind, status);
    match server.admission {
        Admission::Admitted => {
            let mut row = bridged_row(&server.name, kind, reports)?;
            if let Some(problem) = server.entry.problem() {
                row.status = "unusable";
                row.reason = Some(problem.to_string());
            }
            Some(row)
        }
        Admission::Shadowed => Some(row("shadowed").because("another server has this name")),
        Admission::Unapproved => {
            Some(row("needs approval").because("review it with `toolbind plugin approve`"))
        }
        _ => Some(row("disabled")),
    }
}

/// The row of a server that the bridge has.
fn bridged_row(name: &str, kind: &'static str, reports: &[ServerReport]) -> Option<Row> {
    let report = reports.iter().find(|report| report.name == name)?;
    let row = |status| Row::new(name, kind, status);
    let mut row = match &report.status {
        Status::Failed(reason) => row("failed").because(reason),
        Status::Connected => row("connected"),
        _ if report.tools.is_some() => row("locked"),
        _ => row("not started"),
    };
    row.tools = report.tools;
    Some(row)
}
