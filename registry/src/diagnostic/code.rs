//! The kinds of diagnostics.

use std::fmt;

use serde::Serialize;

/// The kind of a [`Diagnostic`](crate::Diagnostic).
///
/// It displays and serialises as `missing-tool`, and is equal to that text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    // Tools and rules.
    /// The registry could not be built.
    Registry,
    /// A tool or a server was left out, because its name is taken.
    NameClash,
    /// A reference gave no tool.
    UnresolvedTool,
    /// A rule can match no call.
    IdleRule,
    /// A rule's condition cannot be read, so it covers every call.
    UnclearRule,
    /// A plugin crate is linked, but is not in `link![…]`.
    UnlistedPlugin,

    // Skills.
    /// A skill names a tool that its server does not have.
    MissingTool,
    /// Several tools fit a skill's reference.
    AmbiguousTool,
    /// A skill is blocked, because something in its `requires` is missing.
    UnmetRequirement,
    /// A skill could not be loaded.
    UnreadableSkill,
    /// A skill, or one of its files, cannot be used as it was asked for.
    UnusableSkill,
    /// A skill names a server whose tools are not known yet.
    UnlistedServer,
    /// A skill puts an invented prefix on a tool's name.
    UnknownShorthand,
    /// An entry of `allowed-tools` can match nothing.
    IdleGrant,
    /// A skill departs from the Agent Skills specification.
    SkillSpec,
    /// A skill's frontmatter is not valid YAML.
    InvalidFrontmatter,
    /// A skill has no `name` or no `description`.
    MissingField,
    /// Another skill has this one's name.
    ShadowedSkill,
    /// A link among the skills leads nowhere.
    DanglingLink,
    /// A skill has more bundled files than are used.
    SkillLimit,
    /// A skill's text has a bindings section of its own.
    StaleBindings,
    /// A copy that `skill export` wrote is no longer what it would write.
    StaleExport,
    /// A `$1` in a skill may or may not stand for an argument.
    UnclearArgument,

    // Exports to model providers.
    /// A tool was left out, because its schema does not describe an object.
    BadSchema,
    /// Part of a schema was cut or made up.
    SchemaChanged,
    /// A tool is offered without strict mode.
    NotStrict,
    /// There are more tools than the provider takes.
    TooManyTools,
    /// A pin matches no tool.
    IdlePin,
    /// No provider's format has that name.
    UnknownFormat,

    // Files, configs and plugin folders.
    /// A file cannot be read, understood or written.
    BadFile,
    /// A file that is followed cannot be used, so what it last said stays in force.
    BrokenEdit,
    /// Part of a config is ignored.
    Config,
    /// The home folder is not known.
    NoHome,
    /// The working folder is not known.
    NoProject,
    /// A path that was to be checked holds nothing to check.
    NothingFound,
    /// A plugin folder could not be loaded.
    UnreadablePlugin,
    /// A plugin's manifest names a path that cannot be used.
    PluginPath,
    /// Part of a plugin breaks the Agent Plugins specification.
    PluginSpec,
    /// A marketplace lists plugins that are not in its folder.
    UnfetchedPlugin,

    // Outside servers.
    /// No server has that name.
    UnknownServer,
    /// A server's entry cannot be used.
    UnusableServer,
    /// A project's server waits for approval.
    UnapprovedServer,
    /// Two servers have one name.
    ShadowedServer,
    /// A server could not be started.
    ServerFailed,
    /// Signing in to a server failed.
    Login,
    /// Part of a server's list of tools was left out.
    BadToolList,
    /// A server's tool runs only as one of MCP's tasks.
    NeedsTasks,
    /// An entry excludes a tool that its server does not have.
    IdleExclude,
    /// A server differs from its record in the lock file.
    Drift,
    /// A tool that differs from the lock file is not offered.
    HeldBack,
    /// A lock file has no record of one of its config's servers.
    UnlockedServer,

    // Serving, and remote plugins.
    /// The signing key is too short.
    WeakKey,
    /// A remote plugin cannot be used.
    RemotePlugin,
    /// A remote plugin could not register or unregister.
    Registration,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A formatter is a serde serialiser, which writes the variant's name.
        self.serialize(f)
    }
}

impl PartialEq<&str> for Code {
    fn eq(&self, text: &&str) -> bool {
        self.to_string().as_str() == *text
    }
}
