//! Turns a host's requests into a script's turns, and the script's steps into answers.

use serde_json::Value;

use super::dialects::{self, Dialect, Outcome};
use super::host::AgentHost;
use super::script::{Step, Turn};

pub(super) struct Model<S> {
    dialect: &'static dyn Dialect,
    script: S,
    pub(super) turns: Vec<Turn>,
}

impl<S: FnMut(&Turn) -> Step> Model<S> {
    pub(super) fn new(host: AgentHost, script: S) -> Self {
        Self {
            dialect: dialects::of(host),
            script,
            turns: Vec::new(),
        }
    }

    /// The events that answer a request.
    pub(super) fn answer(&mut self, request: &Value) -> Vec<Value> {
        if self.dialect.is_side_request(request) {
            return self.dialect.finish("side");
        }
        let mut text = String::new();
        flatten(request, &mut text);
        let mut last_result = self.dialect.last_result(request);
        // A step that the request itself answers gives the run's time limit no chance to act.
        for _ in 0..100 {
            let turn = Turn {
                index: self.turns.len(),
                text: text.clone(),
                last_result,
            };
            let id = format!("step_{}", turn.index);
            let outcome = match (self.script)(&turn) {
                Step::Call { name, arguments } => {
                    Outcome::Send(self.dialect.call(&id, &name, &arguments))
                }
                Step::ListTools => self.dialect.list_tools(&id, request, &text),
                Step::LoadSkill(name) => self.dialect.load_skill(&id, &name, &text),
                Step::Finish => Outcome::Send(self.dialect.finish(&id)),
            };
            self.turns.push(turn);
            match outcome {
                Outcome::Send(events) => return events,
                Outcome::Known(result) => last_result = result,
            }
        }
        panic!("the script never lets the host go on");
    }
}

fn flatten(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => *text += &format!("{string}\n"),
        Value::Array(items) => {
            for item in items {
                flatten(item, text);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                *text += &format!("{key}\n");
                flatten(member, text);
            }
        }
        _ => {}
    }
}
