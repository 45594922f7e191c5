//! `new`.

mod name;
mod outer_workspace;
mod source;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use toolbind_files::{FileError, resolve};
use toolbind_registry::text::{one_line, quoted};

use self::name::package_name;
use self::source::Source;
use crate::failure::Failure;
use crate::terminal::print;

/// No template is called `Cargo.toml`, or `cargo package` would leave its folder out.
const MANIFEST: &str = include_str!("templates/agent.toml");
const FILES: [(&str, &str); 5] = [
    (".gitignore", "/target\n"),
    ("src/main.rs", include_str!("templates/agent.rs")),
    (
        "plugins/text/Cargo.toml",
        include_str!("templates/plugin.toml"),
    ),
    (
        "plugins/text/src/lib.rs",
        include_str!("templates/plugin.rs"),
    ),
    (
        "plugins/text/skills/editing/SKILL.md",
        include_str!("templates/editing.md"),
    ),
];

const NEXT_STEPS: &str = r#"  cargo test
  cargo run -- tool call text/word_count '{"text": "one two three"}'
  cargo run -- skill show editing

The agent is src/main.rs, and its plugin is plugins/text.
"#;

pub(super) fn run(typed: &Path, source: Option<&str>) -> Result<(), Failure> {
    let source = match source {
        Some(text) => Source::named(text)?,
        None => Source::of_this_program()?,
    };
    let folder = resolve(typed);
    refuse_unless_empty(&folder)?;
    outer_workspace::refuse_membership(&folder)?;

    let name = package_name(&folder.file_name().unwrap_or_default().to_string_lossy());
    create(&folder.join("Cargo.toml"), &manifest(&name, &source))?;
    for (path, text) in FILES {
        create(&folder.join(path), text)?;
    }
    if let Some(lock) = source.lock() {
        create(&folder.join("Cargo.lock"), &lock)?;
    }
    print(&format!(
        "Made the agent `{name}` in {}. Next:\n\n{}{NEXT_STEPS}",
        one_line(&folder.to_string_lossy()),
        step_into(&folder)
    ))
}

fn refuse_unless_empty(folder: &Path) -> Result<(), Failure> {
    let cause = match folder.read_dir().map(|mut entries| entries.next()) {
        Ok(None) => return Ok(()),
        Ok(Some(_)) => "the folder is not empty, and nothing is overwritten".into(),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => error.to_string(),
    };
    let folder = quoted(&folder.to_string_lossy());
    Err(Failure::message(format!(
        "cannot make a workspace in {folder}: {cause}"
    )))
}

/// The paths go in last, and from the end, since one may look like a placeholder.
fn manifest(name: &str, source: &Source) -> String {
    let text = MANIFEST.replace("{name}", name);
    let text = text.replace("{commands}", &source.dependency(Some("cli")));
    text.replacen("{library}", &source.dependency(None), 1)
}

fn create(path: &Path, text: &str) -> Result<(), FileError> {
    let write = || -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::create_new(path)?.write_all(text.as_bytes())
    };
    write().map_err(|error| FileError::new(path, "write", error))
}

/// The line with `cd`, unless the user is there already.
fn step_into(folder: &Path) -> String {
    let path = folder
        .strip_prefix(resolve(Path::new(".")))
        .unwrap_or(folder);
    let mut path = one_line(&path.to_string_lossy());
    if path.is_empty() {
        return path;
    }
    if path.starts_with('-') {
        path.insert_str(0, "./");
    }
    if path.contains(|it: char| !it.is_alphanumeric() && !"/._-".contains(it)) {
        path = format!("'{}'", path.replace('\'', r"'\''"));
    }
    format!("  cd {path}\n")
}
