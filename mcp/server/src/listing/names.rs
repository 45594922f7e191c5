//! The names under which tools are listed, unless the program chooses others.

use toolbind_reference::CALLABLE_PREFIX;
use toolbind_reference::hosts::room_for_names;
use toolbind_registry::McpBinding;
use toolbind_registry::text::{short_hash, underscored};

/// A name that has to shrink keeps this much of its server's.
const MIN_SERVER_BYTES: usize = 10;
/// A host's name for us may be so long that nothing useful would fit behind it.
const MIN_ROOM: usize = 24;

/// Whose tools are listed without their server's name.
pub(crate) enum BareNames {
    None,
    Of(String),
    /// No other server's tools are listed.
    Only(String),
}

/// `server__tool`, or one server's bare names. Each leaves room for a host's prefix.
pub(crate) struct UsualNames {
    bare: BareNames,
    room: usize,
}

impl UsualNames {
    pub(crate) fn new(bare: BareNames, known_as: &str) -> Self {
        let room = room_for_names(known_as).max(MIN_ROOM);
        Self { bare, room }
    }

    pub(crate) fn of(&self, tool: &McpBinding) -> Option<String> {
        let name = match &self.bare {
            BareNames::Of(server) | BareNames::Only(server) if *server == tool.server => {
                &tool.raw_name
            }
            BareNames::Only(_) => return None,
            _ => tool.callable_name.strip_prefix(CALLABLE_PREFIX)?,
        };
        if name.len() <= self.room {
            return Some(name.into());
        }
        let mark = format!("_{}", short_hash(&tool.capability_id));
        let room = self.room - mark.len();
        let mut short = underscored(&tool.raw_name);
        if name != tool.raw_name {
            // The tool's part says more to a model, so the server's gives way first.
            let mut server = underscored(&tool.server);
            server.truncate(room.saturating_sub(short.len() + 2).max(MIN_SERVER_BYTES));
            short = format!("{}__{short}", server.trim_end_matches('_'));
        }
        short.truncate(room);
        Some(short + &mark)
    }
}
