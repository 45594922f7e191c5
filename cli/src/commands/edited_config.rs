//! Which config a command edits.

use toolbind::host::Sources;
use toolbind_host::{ConfigFile, check_write};

use crate::args::Place;
use crate::failure::Failure;

pub(super) fn file_to_edit(sources: &Sources, place: Place) -> Result<ConfigFile, Failure> {
    let mut file = ConfigFile::at(match sources.configs.as_slice() {
        [] if place.project => sources.project_config(),
        [] => sources.folders.user_config(),
        [named] if !place.project => named.clone(),
        _ => {
            let message = "an edit needs one file: give `--config` once, or `--project`";
            return Err(Failure::Usage(message));
        }
    });
    if place.local {
        file.section = Some(sources.project_section());
    }
    check_write(&file.path, &sources.folders)?;
    Ok(file)
}
