//! Finds the project's Rust files.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) struct SourceFile {
    /// From the project's root.
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

pub(crate) fn all() -> Vec<SourceFile> {
    let mut files = Vec::new();
    collect(Path::new(""), &mut files);
    assert!(files.iter().any(|file| file.path == Path::new(file!())));
    files
}

fn collect(folder: &Path, files: &mut Vec<SourceFile>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for entry in fs::read_dir(root.join(folder)).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        let path = folder.join(&name);
        if name == "target" || name.starts_with('.') {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            collect(&path, files);
        } else if name.ends_with(".rs") {
            let text = fs::read_to_string(entry.path()).unwrap();
            files.push(SourceFile { path, text });
        }
    }
}
