//! A plugin crate, and the list of those that a program chose.

/// A plugin crate, as its `plugin!` declares it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plugin {
    /// The one server that the crate owns.
    pub server: &'static str,
    /// The package name, used in aliases.
    pub package: &'static str,
    /// The crate's name.
    pub crate_name: &'static str,
    /// The crate's version.
    pub version: &'static str,
    /// The raw names of the tools in its source, also of those behind a
    /// feature that is off. Blanks separate them.
    pub(crate) declared_tools: &'static str,
}

#[doc(hidden)]
impl Plugin {
    pub const fn new(
        server: &'static str,
        package: &'static str,
        crate_name: &'static str,
        version: &'static str,
        declared_tools: &'static str,
    ) -> Self {
        Self {
            server,
            package,
            crate_name,
            version,
            declared_tools,
        }
    }

    /// Compares addresses, so that another crate with the same names cannot
    /// pass for one of these.
    pub fn is_among(&self, plugins: &[&Plugin]) -> bool {
        plugins.iter().any(|plugin| std::ptr::eq(*plugin, self))
    }
}

/// Every plugin in the binary, whether or not `link!` lists it.
#[linkme::distributed_slice]
pub static PLUGINS: [&'static Plugin];

/// The plugins that a program chose with `link!`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linked(&'static [&'static Plugin]);

impl Linked {
    #[doc(hidden)]
    pub const fn new(plugins: &'static [&'static Plugin]) -> Self {
        Self(plugins)
    }

    /// The listed plugins.
    pub fn plugins(self) -> &'static [&'static Plugin] {
        self.0
    }

    /// The plugins that are in the binary but not in the list. None of their
    /// tools is registered.
    pub fn unlisted(self) -> Vec<&'static Plugin> {
        let mut unlisted = PLUGINS.to_vec();
        unlisted.retain(|plugin| !plugin.is_among(self.0));
        unlisted.sort_by_key(|plugin| plugin.crate_name);
        unlisted
    }
}
