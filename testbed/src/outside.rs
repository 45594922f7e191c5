//! Where the ignored tests find other people's data and programs.

use std::path::{Path, PathBuf};

/// A path in the folder `shared`, which lies beside the clone.
pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../shared")
        .join(path)
}

/// The folder in which `.ci/install` puts the real servers, clients and SDKs.
pub fn interop() -> PathBuf {
    std::env::var_os("TOOLBIND_INTEROP")
        .expect("TOOLBIND_INTEROP names a folder")
        .into()
}
