//! How a model talks to each host: the host's API, and its own tools for searching and skills.

mod claude;
mod codex;
mod dialect;
mod gemini;
mod opencode;

pub(super) use dialect::{Dialect, Outcome};

use super::host::AgentHost;

pub(super) fn of(host: AgentHost) -> &'static dyn Dialect {
    match host {
        AgentHost::Claude => &claude::Claude,
        AgentHost::Codex => &codex::Codex,
        AgentHost::Gemini => &gemini::Gemini,
        AgentHost::Opencode => &opencode::Opencode,
    }
}
