//! Notes where this crate's source came from, so that what `toolbind new` makes
//! can depend on the same. `TOOLBIND_SOURCE` is written as `--toolbind` is.

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    // The path is absolute, so a clone that moves with its `target` is built again.
    let script = folder.join("build.rs");
    println!("cargo::rerun-if-changed={}", script.display());
    if let Some(source) = source(&folder) {
        println!("cargo::rustc-env=TOOLBIND_SOURCE={source}");
    }
}

fn source(folder: &Path) -> Option<String> {
    // `cargo package` leaves this file.
    if folder.join("Cargo.toml.orig").exists() {
        return env::var("CARGO_PKG_VERSION").ok();
    }
    let root = folder.parent()?;
    // Cargo leaves this one in its own checkouts, which it may delete at any time.
    if root.join(".cargo-ok").exists() {
        return git_source(root);
    }
    root.to_str().map(Into::into)
}

/// Cargo checks `git/db/NAME` out as `git/checkouts/NAME/SHORT_REVISION`.
fn git_source(checkout: &Path) -> Option<String> {
    let name = checkout.parent()?.file_name()?;
    let database = checkout.ancestors().nth(3)?.join("db").join(name);
    // Each line ends with the URL that was fetched, without any password.
    let fetched = fs::read_to_string(database.join("FETCH_HEAD")).ok()?;
    let url = fetched.split_whitespace().rfind(|it| it.contains("://"))?;
    let short_revision = checkout.file_name()?.to_str()?;
    let revision = head_of(checkout).unwrap_or(short_revision.into());
    Some(format!("{url}#{revision}"))
}

fn head_of(checkout: &Path) -> Option<String> {
    let read = |name: &str| fs::read_to_string(checkout.join(".git").join(name)).ok();
    let mut head = read("HEAD")?;
    if let Some(branch) = head.strip_prefix("ref:") {
        head = read(branch.trim())?;
    }
    Some(head.trim().into())
}
