//! Who asks the user about a call that no rule speaks of.

use toolbind_registry::{Approval, Context};

/// Who answers a default ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Asker {
    /// The host, for a listed tool over stdio, since it shows its user that very
    /// tool. Otherwise toolbind.
    #[default]
    Either,
    /// The host, also over HTTP and for what the broker reaches. If it cannot put
    /// our question to its user, its approval of a listed tool answers an `ask` rule too.
    Host,
    /// toolbind. This is for a host that lets all of our tools run.
    Toolbind,
}

impl Asker {
    /// The context, with what the host has approved. `is_shown` says whether a
    /// stdio client calls a listed tool.
    pub(crate) fn approve(self, context: Context, is_shown: bool) -> Context {
        match self {
            Self::Host => context
                .with_approval(Approval::ByHost)
                .leaving_approval_to_host(),
            Self::Either if is_shown => context.with_approval(Approval::ByHost),
            Self::Either | Self::Toolbind => context,
        }
    }
}
