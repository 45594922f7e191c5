//! Finds the bound copies that an export would now write otherwise.

use std::path::{Path, PathBuf};

use toolbind::text::quoted;
use toolbind::{Code, Diagnostic, Host};
use toolbind_skills::MAIN_FILE;

use super::copy::{BoundCopy, Record};
use crate::failure::Failure;

pub(crate) fn stale_copies(host: &Host, folders: &[PathBuf]) -> Result<Vec<Diagnostic>, Failure> {
    let mut found = Vec::new();
    if folders.is_empty() {
        return Ok(found);
    }
    let mut store = host.usual_skills()?;
    let mut copies = Vec::new();
    for folder in folders {
        match Record::read(folder) {
            Ok(record) => copies.extend(record.map(|record| (folder, record))),
            Err(error) => found.push(error.into()),
        }
    }
    for (folder, record) in &copies {
        if let Some(source) = record.source.as_ref().map(|it| folder.join(it))
            && source.ends_with(MAIN_FILE)
            && source.exists()
        {
            store.load(source);
        }
    }
    for (folder, record) in copies {
        let name = quoted(&record.skill);
        let finding = match store.get(&record.skill) {
            _ if let Some(edited) = edited_file(folder, &record) => Diagnostic::warning(
                Code::StaleExport,
                format!(
                    "{} was changed after the export; make the change in the original",
                    quoted(edited)
                ),
            ),
            Err(_) => Diagnostic::warning(
                Code::StaleExport,
                format!(
                    "the original of this copy, {name}, is not here; name its folder, or \
                     remove the copy"
                ),
            ),
            Ok(skill) => {
                let whole = toolbind_files::resolve(folder);
                let hosts = record.hosts.clone();
                let fresh =
                    BoundCopy::new(host, &store, skill, whole, hosts, record.known_as.clone());
                let mut needed = store.unlisted_servers(skill);
                needed.extend(record.servers.clone());
                if fresh.is_ok_and(|fresh| is_like(&record, &fresh.record, host, &needed)) {
                    continue;
                }
                let hosts = Vec::from_iter(record.hosts).join(", ");
                let message = format!(
                    "this copy of {name} is stale: the skill or its tools have changed; \
                     export it again for {hosts}"
                );
                Diagnostic::error(Code::StaleExport, message)
            }
        };
        found.push(finding.in_file(folder.join(MAIN_FILE)));
    }
    Ok(found)
}

fn edited_file<'a>(folder: &Path, record: &'a Record) -> Option<&'a String> {
    record
        .files
        .keys()
        .find(|name| !record.covers(folder, name))
}

/// While the tools of a server that it needs are not known, the bindings cannot be compared.
fn is_like(
    written: &Record,
    fresh: &Record,
    host: &Host,
    needed: &std::collections::BTreeSet<String>,
) -> bool {
    let catalog = host.registry().catalog();
    let mut servers = needed.iter().filter_map(|name| catalog.server(name));
    if servers.all(|server| server.is_listed()) {
        return written.files == fresh.files;
    }
    let bundled = |record: &Record| {
        let mut files = record.files.clone();
        files.remove(MAIN_FILE);
        files
    };
    let has_its_servers = written
        .servers
        .iter()
        .all(|it| catalog.server(it).is_some());
    has_its_servers && written.original == fresh.original && bundled(written) == bundled(fresh)
}
