//! The `toolbind` command. Cargo features choose its plugins.

fn main() -> std::process::ExitCode {
    toolbind_cli::main(toolbind::link![
        #[cfg(feature = "date")]
        date,
        #[cfg(feature = "myplugin")]
        myplugin,
        #[cfg(feature = "wordcount")]
        wordcount,
    ])
}
