//! Who makes a call, and what they have agreed to.

use std::sync::Arc;

/// Who makes a call.
///
/// ```
/// let caller = toolbind::Caller::user("ann").with_direct_message(true);
/// assert_eq!(caller.user.as_deref(), Some("ann"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// The user's ID, where the host knows one.
    pub user: Option<Arc<str>>,
    /// Whether the conversation is a direct message, which only that user reads.
    pub direct_message: bool,
}

impl Caller {
    /// A known user, not in a direct message.
    pub fn user(id: &str) -> Self {
        Self {
            user: Some(id.into()),
            direct_message: false,
        }
    }

    /// Sets whether the conversation is a direct message.
    pub fn with_direct_message(mut self, direct_message: bool) -> Self {
        self.direct_message = direct_message;
        self
    }
}

/// Whether the user has agreed to a call before it reaches toolbind. A `deny`
/// holds regardless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approval {
    /// They have not been asked.
    #[default]
    NotAsked,
    /// The host approves each tool that it calls. That answers a default ask,
    /// but not an `ask` rule.
    ByHost,
    /// The user made this very call.
    ByUser,
}
