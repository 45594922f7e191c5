//! `plugin!` declares a plugin; `link!` chooses among them.

/// Makes this crate a plugin that owns one server. It goes in the crate's root, once.
///
/// The package name is the crate's, unless `package = "…"` follows.
///
/// ```
/// toolbind::plugin!(server = "text", package = "text-tools");
/// # fn main() { assert_eq!(toolbind::link![crate].plugins()[0].package, "text-tools"); }
/// ```
#[macro_export]
macro_rules! plugin {
    (server = $server:tt $(,)?) => {
        $crate::plugin!(server = $server, package = ::std::env!("CARGO_PKG_NAME"));
    };
    (server = $server:tt, package = $package:expr $(,)?) => {
        #[doc(hidden)]
        pub static TOOLBIND_PLUGIN: $crate::Plugin = $crate::Plugin::new(
            $server,
            $package,
            ::std::env!("CARGO_PKG_NAME"),
            ::std::env!("CARGO_PKG_VERSION"),
            $crate::__private::declared_tools!($server),
        );

        const _: () = $crate::__private::check_server($server);

        #[doc(hidden)]
        #[allow(
            unused,
            unreachable_pub,
            reason = "the other macros may use any of this"
        )]
        mod __put_toolbind_plugin_macro_in_the_crate_root {
            pub use $crate::__private::*;

            /// Has a const for each tool.
            pub struct Tools;

            #[linkme::distributed_slice(PLUGINS)]
            #[linkme(crate = $crate::__private::linkme)]
            static DESCRIPTOR: &$crate::Plugin = &super::TOOLBIND_PLUGIN;
        }
    };
}

/// Lists the plugin crates that a program uses. `crate` names the program's own plugin.
///
/// The list makes the linker keep those crates, and selects their tools and skills and no others.
/// Two crates that claim one server fail the build. An entry may have a `#[cfg(…)]`.
///
/// ```
/// let registry = toolbind::Registry::new(toolbind::link![wordcount, #[cfg(unix)] date])?;
/// assert!(registry.resolve("word_count").is_ok());
/// # Ok::<(), toolbind::RegistryError>(())
/// ```
#[macro_export]
macro_rules! link {
    ($($(#[$attribute:meta])* $($segment:ident)::+),* $(,)?) => {{
        const PLUGINS: &[&$crate::Plugin] =
            &[$($(#[$attribute])* &$($segment)::+::TOOLBIND_PLUGIN),*];
        const _: () = $crate::__private::check_distinct(PLUGINS);
        $crate::Linked::new(PLUGINS)
    }};
}
