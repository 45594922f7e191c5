//! The terminal as a tool's client: it shows progress and logs, and asks questions.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolbind::text::one_line;
use toolbind::{BoxFuture, Client, LogLevel, Question};
use toolbind_registry::schema::properties;

use super::messages::note;
use super::style::harmless;

pub(crate) struct Terminal;

impl Client for Terminal {
    fn is_operator(&self) -> bool {
        true
    }

    fn name(&self) -> Option<Arc<str>> {
        Some("command line".into())
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if io::stderr().is_terminal() {
            let total = total.map(|total| format!("/{total}")).unwrap_or_default();
            let message = message.unwrap_or_default();
            note(one_line(&format!("[{done}{total}] {message}")));
        }
    }

    fn log(&self, level: LogLevel, data: Value) {
        if level < LogLevel::Info {
            return;
        }
        match data {
            Value::String(text) => note(harmless(&text)),
            other => note(harmless(&other.to_string())),
        }
    }

    fn supports(&self, method: &str) -> bool {
        method == Question::ELICITATION && io::stdin().is_terminal()
    }

    fn request(&self, question: Question) -> BoxFuture<'_, toolbind::Result<Value>> {
        Box::pin(async move {
            if !self.supports(&question.method) {
                let message = "the tool has a question, and there is no terminal to ask it on";
                return Err(message.into());
            }
            let content = tokio::task::spawn_blocking(move || fill_in(&question.params)).await?;
            Ok(match content {
                Some(content) => json!({"action": "accept", "content": content}),
                None => json!({"action": "decline"}),
            })
        })
    }
}

/// Asks for each field of a form. Gives `None` for a no, or at the end of input.
fn fill_in(form: &Value) -> Option<Map<String, Value>> {
    note(harmless(form["message"].as_str().unwrap_or_default()));
    let fields = Vec::from_iter(properties(&form["requestedSchema"]));
    if fields.is_empty() && !matches!(ask("[y/N]")?.trim(), "y" | "Y" | "yes") {
        return None;
    }
    let mut content = Map::new();
    for (name, field) in fields {
        let typed = ask(&prompt(name, field))?;
        if let Some(answer) = answer(typed.trim(), field) {
            content.insert(name.clone(), answer);
        }
    }
    Some(content)
}

fn prompt(name: &str, field: &Value) -> String {
    let kind = field.get("enum").unwrap_or(&field["type"]).to_string();
    let kind = kind.trim_matches('"');
    match field.get("default") {
        Some(default) => format!("{name} ({kind}) [{default}]"),
        None => format!("{name} ({kind})"),
    }
}

fn ask(prompt: &str) -> Option<String> {
    let _ = write!(io::stderr(), "{}: ", one_line(prompt));
    io::stdin().lines().next()?.ok()
}

fn answer(typed: &str, field: &Value) -> Option<Value> {
    if typed.is_empty() {
        field.get("default").cloned()
    } else if field["type"] == "string" {
        Some(typed.into())
    } else {
        Some(serde_json::from_str(typed).unwrap_or_else(|_| typed.into()))
    }
}
