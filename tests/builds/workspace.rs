//! A generated workspace. All share one target folder, so toolbind is built once.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub(crate) const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub(crate) const TOOLBIND: &str = "toolbind.workspace = true\n";

pub(crate) struct Workspace(PathBuf);

impl Workspace {
    pub(crate) fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("builds")
            .join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        let workspace = Self(folder);
        let manifest = format!(
            "[workspace]\nmembers = ['crates/*']\nresolver = '3'\n\
             [workspace.dependencies]\ntoolbind = {{ path = {ROOT:?} }}\n\
             [profile.dev]\ndebug = false\nincremental = false\n\
             [profile.release]\nopt-level = 1\n"
        );
        workspace.write("Cargo.toml", &manifest);
        let lock_file = Path::new(ROOT).join("Cargo.lock");
        fs::copy(lock_file, workspace.0.join("Cargo.lock")).unwrap();
        workspace
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Adds a program if the source has a `main`, and else a library.
    /// It has an older edition, since the other tests cover the newest.
    pub(crate) fn member(&self, name: &str, dependencies: &str, source: &str) {
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n\
             [dependencies]\n{dependencies}"
        );
        let file = if source.contains("fn main") {
            "main"
        } else {
            "lib"
        };
        self.write(&format!("crates/{name}/Cargo.toml"), &manifest);
        self.write(&format!("crates/{name}/src/{file}.rs"), source);
    }

    /// Writes the `skill/SKILL.md` of a member.
    pub(crate) fn skill(&self, member: &str, body: &str) {
        let text = format!("---\nname: skill\ndescription: A skill.\n---\n{body}\n");
        self.write(&format!("crates/{member}/skill/SKILL.md"), &text);
    }

    pub(crate) fn target(&self) -> PathBuf {
        self.0.with_file_name("target")
    }

    pub(crate) fn cargo(&self, arguments: &str) -> Output {
        Command::new(env!("CARGO"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", self.target())
            .env("CARGO_TERM_COLOR", "never")
            .output()
            .unwrap()
    }

    /// Runs a command that must succeed, and gives its standard output.
    pub(crate) fn succeed(&self, arguments: &str) -> String {
        let output = self.cargo(arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "cargo {arguments}:\n{stderr}");
        String::from_utf8(output.stdout).unwrap()
    }
}

/// The dependency lines for toolbind and these members.
pub(crate) fn with_members(members: &[&str]) -> String {
    let mut lines = String::new();
    for name in members {
        lines += &format!("{name}.path = '../{name}'\n");
    }
    lines + TOOLBIND
}
