//! Edits of real files, and what can come between.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use toolbind_files::{VersionedFile, read, update};

fn write(path: &Path, text: &str) -> Result<(), String> {
    update(path, |_| Ok(text.into())).map_err(|error| error.to_string())
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}

#[test]
fn an_editors_change_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mcp.json");
    let outcome = update(&path, |_| {
        fs::write(&path, "the editor's").unwrap();
        Ok("ours".into())
    });
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("changed it meanwhile"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "the editor's");
    assert_eq!(names_in(folder.path()), ["mcp.json"]);
}

#[test]
fn the_next_edit_clears_the_draft_of_one_that_was_killed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mcp.json");
    // The second edit changes nothing.
    for _ in 0..2 {
        fs::write(folder.path().join(".toolbind-draft"), "a secret").unwrap();
        write(&path, "{}").unwrap();
        assert_eq!(names_in(folder.path()), ["mcp.json"]);
    }
}

#[test]
fn what_could_not_be_read_back_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let file = VersionedFile::<BTreeMap<String, Value>>::at(&path);
    file.update(|_| {}).unwrap();
    let before = fs::read_to_string(&path).unwrap();

    let mut deep = json!(1);
    for _ in 0..200 {
        deep = json!([deep]);
    }
    let refusal = file.update(|content| content.extend([("deep".into(), deep)]));
    assert!(refusal.unwrap_err().to_string().contains("read back"));
    let refusal = write(&path, &" ".repeat((64 << 20) + 1));
    assert!(refusal.unwrap_err().contains("64 MiB"));
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_an_error_and_not_an_absent_file() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("gone", &link).unwrap();
    for path in [link.clone(), link.join("below/mcp.json")] {
        let message = read(&path).unwrap_err().to_string();
        assert!(message.contains("leads to gone, which does not exist"));
        assert!(write(&path, "{}").unwrap_err().contains("leads to gone"));
    }
    assert_eq!(names_in(folder.path()), ["link"]);
    assert_eq!(read(&folder.path().join("a/b")).unwrap(), None);
}

/// Only root can give the folder away. For anyone else, it stays their own.
#[cfg(unix)]
#[test]
fn files_stay_with_the_owner_of_their_folder() {
    use std::os::unix::fs::{MetadataExt, chown};

    let folder = tempfile::tempdir().unwrap();
    let _ = chown(folder.path(), Some(4321), Some(4321));
    let owner = |path: &Path| {
        let metadata = path.metadata().unwrap();
        (metadata.uid(), metadata.gid())
    };
    let path = folder.path().join("a/b/mcp.json");
    for text in ["new", "edited"] {
        write(&path, text).unwrap();
        for made in path.ancestors().take(3) {
            assert_eq!(owner(made), owner(folder.path()), "{made:?}");
        }
    }
}
