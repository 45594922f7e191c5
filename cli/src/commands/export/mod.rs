//! `skill export`, and `check` of what it wrote.

mod copy;
mod stale;

use std::path::{Path, PathBuf};

use toolbind::host::Sources;
use toolbind::skills::Skill;
use toolbind::text::quoted;
use toolbind::{Host, SkillStore};
use toolbind_files::resolve;
use toolbind_host::{check_write, path_of};

use self::copy::{BoundCopy, Record};
pub(super) use self::stale::stale_copies;
use crate::args::Export;
use crate::failure::Failure;
use crate::terminal::{note, print};

pub(super) fn run(
    options: &Export,
    host: &Host,
    store: &SkillStore,
    skills: &[&Skill],
) -> Result<(), Failure> {
    let root = root(options, host.sources())?;
    // Every copy is tried before any is written.
    let mut copies: Vec<BoundCopy> = Vec::new();
    for skill in skills {
        let folder = root.join(skill.valid_name());
        check_write(&folder, &host.sources().folders)?;
        if let Some(twin) = copies.iter().find(|it| it.folder == folder) {
            if twin.record.skill == skill.name() {
                continue;
            }
            return Err(taken(&folder, &twin.record.skill));
        }
        if let Some(own) = &options.host.skills
            && skill.path().ancestors().any(|it| it.ends_with(own.path))
        {
            let rival = format!(
                "{} loads the unbound {} itself, and may prefer it to a copy; move that skill to a \
                 folder that no host reads, and name this with `--skills`",
                options.host.title,
                skill.path().display()
            );
            if resolve(skill.path()).starts_with(&folder) {
                return Err(Failure::Message(rival));
            }
            note(format!("warning: {rival}"));
        }
        let earlier = Record::read(&folder)?.unwrap_or_default();
        if !earlier.skill.is_empty() && earlier.skill != skill.name() {
            return Err(taken(&folder, &earlier.skill));
        }
        let mut hosts = earlier.hosts.clone();
        hosts.insert(options.host.name.into());
        let copy = BoundCopy::new(host, store, skill, folder, hosts, options.known_as.clone())?;
        copy.refuse_to_overwrite(&earlier)?;
        copies.push(copy);
    }
    for copy in &copies {
        if !options.dry_run {
            copy.write()?;
        }
        let verb = if options.dry_run {
            "would write"
        } else {
            "wrote"
        };
        print(&format!(
            "{verb} {} to {}\n",
            quoted(&copy.record.skill),
            copy.folder.display()
        ))?;
        if copy.record.hosts.len() > 1 {
            note("note: several hosts read this copy, so it gives the ends of the tools' names");
        }
    }
    Ok(())
}

fn root(options: &Export, sources: &Sources) -> Result<PathBuf, Failure> {
    let root = match (&options.out, &options.host.skills) {
        (Some(out), _) => out.clone(),
        (None, Some(skills)) if options.user => path_of(skills, &sources.folders),
        (None, Some(skills)) => sources.project_folder().join(skills.path),
        (None, None) => {
            let title = options.host.title;
            let message = format!("{title} reads no folder of skills; choose one with `--out`");
            return Err(Failure::Message(message));
        }
    };
    Ok(resolve(&root))
}

fn taken(folder: &Path, skill: &str) -> Failure {
    Failure::Message(format!(
        "{} is for the skill {}; choose another folder with `--out`",
        folder.display(),
        quoted(skill)
    ))
}
