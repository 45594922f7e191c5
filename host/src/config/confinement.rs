//! Keeps the program of an Agent Plugins server, and its folder, inside the plugin.
//! Links may change, so this is done at the load and again at each start.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toolbind_bridge::Program;
use toolbind_files::resolve;

use super::entry_error::EntryError;
use crate::plugin_folder::real_path_inside;

const ROOT: &str = "PLUGIN_ROOT";
const DATA: &str = "PLUGIN_DATA";

pub(super) const COMMAND_RULE: &str = "be one bare name, or the `./path` of a file in the plugin";
pub(super) const CWD_RULE: &str =
    "start with `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`, and stay inside that folder";

/// `cwd` is as the entry has it.
pub(super) fn keep_inside(program: &mut Program, cwd: Option<&str>) -> Result<(), EntryError> {
    let command = confined_command(&program.command, &program.paths);
    program.command = command.ok_or(EntryError::wrong("command", COMMAND_RULE))?;
    let cwd = confined_cwd(cwd.unwrap_or("./"), &program.paths);
    program.cwd = Some(cwd.ok_or(EntryError::wrong("cwd", CWD_RULE))?);
    Ok(())
}

pub(super) fn confined_command(command: &str, paths: &BTreeMap<String, String>) -> Option<String> {
    if let Some(relative) = command.strip_prefix("./") {
        let file = real_path_inside(Path::new(paths.get(ROOT)?), relative)?;
        return file.is_file().then(|| file.to_string_lossy().into());
    }
    let is_odd = |it: char| it == '/' || it == '\\' || it.is_whitespace();
    let is_bare = !command.trim_matches('.').is_empty() && !command.contains(is_odd);
    is_bare.then(|| command.into())
}

/// The folder need not exist: the data folder is made at the first start.
pub(super) fn confined_cwd(cwd: &str, paths: &BTreeMap<String, String>) -> Option<PathBuf> {
    let (variable, rest) = match cwd.strip_prefix("${") {
        Some(inside) => inside.split_once('}')?,
        None if cwd.starts_with("./") => (ROOT, &cwd[1..]),
        None => return None,
    };
    if ![ROOT, DATA].contains(&variable) || !(rest.is_empty() || rest.starts_with('/')) {
        return None;
    }
    let base = paths.get(variable)?;
    let folder = resolve(Path::new(&format!("{base}{rest}")));
    folder
        .starts_with(resolve(Path::new(base)))
        .then_some(folder)
}
