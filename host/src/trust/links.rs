//! A project's links came with a `git clone`. No write follows one out of it.

use std::path::Path;

use toolbind_files::Folders;

use crate::error::HostError;
use crate::project::{PROJECT_CONFIG, PROJECT_LOCK, is_same_file, real_path, repository_root};

/// Fails if a link on the way to this file lies in a project, and leads out of it.
pub fn check_write(file: &Path, folders: &Folders) -> Result<(), HostError> {
    if file.starts_with(&folders.config) || file.starts_with(&folders.data) {
        return Ok(());
    }
    for link in file.ancestors().filter(|step| step.is_symlink()) {
        let folder = real_path(&link.with_file_name("."));
        let is_projects_file = link.ends_with(PROJECT_CONFIG) || link.ends_with(PROJECT_LOCK);
        // A home folder that is a repository holds the user's own files, and is no project.
        let repository = repository_root(&folder).filter(|root| !is_same_file(root, &folders.home));
        let project = repository.or(is_projects_file.then_some(&folder));
        if let Some(project) = project
            && let Ok(target) = link.canonicalize()
            && !target.starts_with(project)
        {
            let link = link.into();
            return Err(HostError::LinkOutOfProject { link, target });
        }
    }
    Ok(())
}
