//! Which config a command edits.

use toolbind::host::Sources;
use toolbind_host::{ConfigFile, check_write};

use crate::args::Place;
use crate::failure::Failure;

pub(super) fn file_to_edit(sources: &Sources, place: Place) -> Result<ConfigFile, Failure> {
    let users = |section| ConfigFile {
        path: sources.folders.user_config(),
        section,
    };
    let file = match sources.configs.as_slice() {
        [] if place.project => ConfigFile::at(sources.project_config()),
        [] => users(place.local.then(|| sources.project_section())),
        [named] if place.local => users(Some(std::path::absolute(named)?)),
        [named] if !place.project => ConfigFile::at(named.clone()),
        _ => {
            let message = "an edit needs one file: give `--config` once, or `--project`";
            return Err(Failure::Usage(message));
        }
    };
    check_write(&file.path, &sources.folders)?;
    Ok(file)
}
