//! What a script sees, what it may answer, and what a run leaves.

use std::fmt;

use serde_json::Value;

use crate::sandbox::Ran;

/// What the model knows when it has to answer.
#[derive(Clone)]
pub struct Turn {
    /// How many steps the script has taken.
    pub index: usize,
    /// Each key and string of the host's request, unescaped and on a line of its own: the system
    /// prompt, the tools and the history. The history repeats the names that the script called.
    pub text: String,
    /// What the last step gave, be it an error. It is empty in the first turn.
    pub last_result: String,
}

/// Leaves out the text, whose many pages would bury the rest of a failed test's report.
impl fmt::Debug for Turn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Turn")
            .field("index", &self.index)
            .field("last_result", &self.last_result)
            .finish_non_exhaustive()
    }
}

/// What the model does next.
#[derive(Clone, Debug)]
pub enum Step {
    /// Calls a tool.
    Call {
        /// It reaches the host exactly as it is.
        name: String,
        /// A JSON object.
        arguments: Value,
    },
    /// Gives the names that the model can call, one a line: those of the servers' tools and of the
    /// host's own. Codex shows a model no server's tools before this.
    ListTools,
    /// Loads the skill of this name from the host's own folders, in the host's own way.
    LoadSkill(String),
    /// Ends the run.
    Finish,
}

impl Step {
    /// A [`Step::Call`].
    pub fn call(name: impl Into<String>, arguments: Value) -> Self {
        let name = name.into();
        Self::Call { name, arguments }
    }
}

/// What a host and its model did.
#[derive(Debug)]
pub struct Run {
    /// Each turn that the script was shown.
    pub turns: Vec<Turn>,
    /// The host's exit code and output.
    pub ran: Ran,
}

impl Run {
    /// What each step gave, in a run that must have succeeded.
    #[track_caller]
    pub fn results(&self) -> Vec<&str> {
        assert_eq!(self.ran.code, Some(0), "{self:#?}");
        assert!(!self.turns.is_empty(), "no model was asked: {self:#?}");
        let later = self.turns[1..].iter();
        later.map(|turn| turn.last_result.as_str()).collect()
    }
}
