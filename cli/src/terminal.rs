//! The user at a terminal: progress while things run, and answers to a tool's questions.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolbind::bridge::Status;
use toolbind::text::{one_line, shortened};
use toolbind::{BoxFuture, Client, Host, LogLevel, Question};

use crate::output::{harmless, note};

fn show_status(line: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[2K{}", shortened(&one_line(line), 78));
    }
}

/// Runs `work`, and meanwhile shows which servers are starting.
pub(crate) async fn with_progress<T>(host: &Host, work: impl Future<Output = T>) -> T {
    let (started, mut was_shown) = (std::time::Instant::now(), false);
    let show = async {
        loop {
            tokio::time::sleep(Duration::from_millis(200)).await;
            let starting = host
                .bridge()
                .list()
                .into_iter()
                .filter(|server| server.status == Status::Starting);
            let names: Vec<_> = starting.map(|server| server.name).collect();
            if !names.is_empty() {
                was_shown = true;
                show_status(&format!(
                    "[{} s] starting {}",
                    started.elapsed().as_secs(),
                    names.join(", ")
                ));
            }
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = show => never,
    };
    if was_shown {
        show_status("");
    }
    outcome
}

pub(crate) struct Terminal;

impl Client for Terminal {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let total = total.map(|total| format!("/{total}")).unwrap_or_default();
        if io::stderr().is_terminal() {
            note(one_line(&format!(
                "[{done}{total}] {}",
                message.unwrap_or_default()
            )));
        }
    }

    fn log(&self, level: LogLevel, data: Value) {
        if level >= LogLevel::Info {
            note(harmless(
                &data.as_str().map_or_else(|| data.to_string(), Into::into),
            ));
        }
    }

    fn supports(&self, method: &str) -> bool {
        method == "elicitation/create" && io::stdin().is_terminal()
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async move {
            if !self.supports(&question.method) {
                return Err(
                    "the tool has a question, and there is no terminal to ask it on".into(),
                );
            }
            Ok(tokio::task::spawn_blocking(move || fill_in(&question.params)).await?)
        })
    }
}

/// Asks for each field of a form. The end of input declines.
fn fill_in(form: &Value) -> Value {
    let ask = |prompt: &str| {
        let _ = write!(io::stderr(), "{}: ", one_line(prompt));
        io::stdin().lines().next()?.ok()
    };
    note(harmless(form["message"].as_str().unwrap_or_default()));
    let mut content = Map::new();
    let fields: Vec<_> = form["requestedSchema"]["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    if fields.is_empty()
        && !ask("[y/N]").is_some_and(|answer| matches!(answer.trim(), "y" | "Y" | "yes"))
    {
        return json!({"action": "decline"});
    }
    for (name, field) in fields {
        let default = field
            .get("default")
            .map(|default| format!(" [{default}]"))
            .unwrap_or_default();
        let kind = field.get("enum").unwrap_or(&field["type"]).to_string();
        let Some(typed) = ask(&format!("{name} ({}){default}", kind.trim_matches('"'))) else {
            return json!({"action": "decline"});
        };
        let answer = match typed.trim() {
            "" => field.get("default").cloned(),
            text if field["type"] == "string" => Some(text.into()),
            text => Some(serde_json::from_str(text).unwrap_or(text.into())),
        };
        content.extend(answer.map(|answer| (name.clone(), answer)));
    }
    json!({"action": "accept", "content": content})
}
