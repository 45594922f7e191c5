//! `log`.

use std::time::Duration;

use chrono::{DateTime, Local, SecondsFormat};
use serde_json::{Value, json};
use toolbind::host::Folders;
use toolbind::text::one_line;

use crate::call_log::{Entry, Reader};
use crate::failure::Failure;
use crate::terminal::{Output, note, print, print_json, print_table};

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const HEADING: [&str; 8] = [
    "TIME", "CALLER", "TOOL", "DECISION", "DURATION", "OUTCOME", "RULE", "",
];

pub(super) fn run(
    folders: &Folders,
    last: Option<usize>,
    follow: bool,
    output: Output,
) -> Result<(), Failure> {
    let mut reader = Reader::new(folders)?;
    let all = reader.new_entries()?;
    let entries = &all[all.len().saturating_sub(last.unwrap_or(usize::MAX))..];
    match output {
        Output::Json if follow => print_lines(entries, output)?,
        Output::Json => print_json(&entries.iter().map(record).collect::<Value>())?,
        Output::Text if entries.is_empty() => note("no calls are logged"),
        Output::Text => print_table(HEADING, entries.iter().map(cells))?,
    }
    if !follow {
        return Ok(());
    }
    loop {
        std::thread::sleep(LOOK_INTERVAL);
        print_lines(&reader.new_entries()?, output)?;
    }
}

fn print_lines(entries: &[Entry], output: Output) -> Result<(), Failure> {
    let mut text = String::new();
    for entry in entries {
        text += &match output {
            Output::Json => record(entry).to_string(),
            Output::Text => one_line(cells(entry).join("  ").trim_end()),
        };
        text.push('\n');
    }
    print(&text)
}

fn time_of(entry: &Entry) -> DateTime<Local> {
    DateTime::from_timestamp_millis(entry.time)
        .unwrap_or_default()
        .into()
}

fn record(entry: &Entry) -> Value {
    let mut record = json!(entry);
    record["time"] = time_of(entry)
        .to_rfc3339_opts(SecondsFormat::Millis, true)
        .into();
    record
}

fn cells(entry: &Entry) -> [String; 8] {
    let caller = match (&entry.user, &entry.client) {
        (Some(user), Some(client)) => format!("{user} ({client})"),
        (Some(name), None) | (None, Some(name)) => name.to_string(),
        (None, None) => "-".into(),
    };
    let decision = match (&entry.decision, &entry.approved_by) {
        // We cannot tell whether a host has asked anyone.
        (Some(decision), Some(who)) if who == "host" => format!("{decision}: left to host"),
        (Some(decision), Some(who)) => format!("{decision}: {who} agreed"),
        (Some(decision), None) => decision.to_string(),
        (None, _) => "-".into(),
    };
    let no_rule = if entry.decision.is_some() {
        "the default"
    } else {
        "-"
    };
    [
        time_of(entry).format("%Y-%m-%d %H:%M:%S").to_string(),
        caller,
        entry.tool.to_string(),
        decision,
        format!("{:.1} ms", entry.micros as f64 / 1000.0),
        entry.outcome.to_string(),
        entry.rule.as_deref().unwrap_or(no_rule).into(),
        entry.arguments.as_deref().unwrap_or_default().into(),
    ]
}
