//! Finds the project that a folder lies in.

use std::path::{Path, PathBuf};

use toolbind_skills::STANDARD_ROOTS;

/// The name of a project's config.
pub(crate) const PROJECT_CONFIG: &str = ".mcp.json";
/// The name of that config's lock.
pub(crate) const PROJECT_LOCK: &str = "toolbind.lock";
const REPOSITORY_MARKS: [&str; 3] = [".git", ".hg", ".jj"];

/// A folder and those above it, nearest first, up to the root of its
/// repository. Outside a repository, it is the folder alone.
pub(crate) fn folders_up_from(start: &Path) -> Vec<PathBuf> {
    let start = real_path(start);
    let Some(root) = repository_root(&start) else {
        return vec![start];
    };
    let inside = start.ancestors().take_while(|it| it.starts_with(root));
    inside.map(Into::into).collect()
}

pub(crate) fn repository_root(real_path: &Path) -> Option<&Path> {
    let is_root = |folder: &&Path| REPOSITORY_MARKS.iter().any(|it| has(folder, it));
    real_path.ancestors().find(is_root)
}

/// The folder by which Claude Code knows a project: the root of its repository
/// or, for a linked work tree, of the main one.
pub(crate) fn main_checkout(folder: &Path) -> PathBuf {
    let folder = real_path(folder);
    let root = repository_root(&folder).unwrap_or(&folder);
    checkout_that_owns(root).unwrap_or_else(|| root.into())
}

fn checkout_that_owns(work_tree: &Path) -> Option<PathBuf> {
    let mark = work_tree.join(".git");
    let text = std::fs::read_to_string(&mark).ok()?;
    let record = real_path(&work_tree.join(text.strip_prefix("gitdir:")?.trim()));
    // Anyone can write such a mark, so the repository must name this work tree too.
    let way_back = std::fs::read_to_string(record.join("gitdir")).ok()?;
    let repository = record.parent()?.parent()?;
    let is_owned =
        is_same_file(&record.join(way_back.trim()), &mark) && repository.ends_with(".git");
    is_owned.then(|| repository.with_file_name("").components().collect())
}

/// The nearest folder with a config, or else with skills, or else `start`.
pub(crate) fn project_folder(start: &Path, home: &Path) -> PathBuf {
    let folders = folders_up_from(start);
    let has_skills = |folder: &&PathBuf| {
        STANDARD_ROOTS.iter().any(|it| has(folder, it)) && !is_same_file(folder, home)
    };
    let with_config = folders.iter().find(|it| has(it, PROJECT_CONFIG));
    let nearest = with_config.or_else(|| folders.iter().find(has_skills));
    nearest.unwrap_or(&folders[0]).clone()
}

/// The folder of a config that is named as a project's is, whoever names it.
pub fn folder_of_project_config(config: &Path) -> Option<PathBuf> {
    let is_projects = config.ends_with(PROJECT_CONFIG);
    is_projects.then(|| real_path(&config.with_file_name(".")))
}

/// A link that leads nowhere counts too, so that reading it fails.
fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Whether both exist, and are one file or folder.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    match (one.canonicalize(), other.canonicalize()) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
