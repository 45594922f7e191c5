//! The `toolbind` command. Cargo features choose its plugins.

/// A gateway makes many small allocations for each call.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    toolbind_cli::main_with_samples(toolbind::link![
        #[cfg(feature = "date")]
        date,
        #[cfg(feature = "myplugin")]
        myplugin,
        #[cfg(feature = "wordcount")]
        wordcount,
    ])
}
