//! From the options of `plugin add` to a server's entry.

use std::path::{Path, PathBuf, is_separator};

use serde_json::{Value, json};
use toolbind_host::folder_of_project_config;

use crate::args::Add;
use crate::failure::Failure;

pub(super) fn entry(add: &Add, config: &Path) -> Result<Value, Failure> {
    let mut entry = match &add.recipe.http {
        Some(url) => endpoint(url)?,
        None => program(add)?,
    };
    if let Some(cwd) = folder_of_typed_paths(&entry, config)? {
        entry["cwd"] = cwd.to_string_lossy().into();
    }
    for (name, value) in &add.env {
        entry["env"][name] = json!(value);
    }
    for (name, value) in &add.header {
        entry["headers"][name] = json!(value);
    }
    Ok(entry)
}

/// A project's relative paths start at its folder, but the user typed them
/// from the working folder. Gives that one, if it matters.
fn folder_of_typed_paths(entry: &Value, config: &Path) -> Result<Option<PathBuf>, Failure> {
    let Some(project) = folder_of_project_config(config) else {
        return Ok(None);
    };
    let args = entry["args"].as_array().into_iter().flatten();
    let command = entry["command"]
        .as_str()
        .filter(|it| it.contains(is_separator));
    let mut paths = args.filter_map(Value::as_str).chain(command).map(Path::new);
    let working = std::env::current_dir()?.canonicalize()?;
    if working == project || !paths.any(|path| path.is_relative() && path.exists()) {
        return Ok(None);
    }
    Ok(Some(
        working.strip_prefix(project).unwrap_or(&working).into(),
    ))
}

fn endpoint(url: &str) -> Result<Value, Failure> {
    let starts = ["http://", "https://", "$"];
    if !starts.iter().any(|start| url.starts_with(start)) {
        return Err(Failure::Usage(
            "the URL must start with http:// or https://",
        ));
    }
    Ok(json!({"type": "http", "url": url}))
}

fn program(add: &Add) -> Result<Value, Failure> {
    let mut words = runner(add)?;
    words.extend_from_slice(&add.recipe.command);
    let mut command = words.remove(0);
    if command.contains(is_separator) && !command.starts_with('$') {
        command = path_for_config(Path::new(&command), add)?;
    }
    let mut entry = json!({"type": "stdio", "command": command});
    if !words.is_empty() {
        entry["args"] = words.into();
    }
    Ok(entry)
}

/// The words that `--python`, `--uvx` or `--npx` put first.
fn runner(add: &Add) -> Result<Vec<String>, Failure> {
    if let Some(script) = &add.recipe.python {
        if !script.exists() {
            let message = format!("there is no script {}", script.display());
            return Err(Failure::Message(message));
        }
        let python = if cfg!(windows) { "python" } else { "python3" };
        Ok(vec![python.into(), path_for_config(script, add)?])
    } else if let Some(package) = &add.recipe.uvx {
        Ok(vec!["uvx".into(), package.clone()])
    } else if let Some(package) = &add.recipe.npx {
        Ok(vec!["npx".into(), "-y".into(), package.clone()])
    } else {
        Ok(Vec::new())
    }
}

/// The user's config is read from any folder, so a path in it must be absolute.
fn path_for_config(path: &Path, add: &Add) -> Result<String, Failure> {
    if add.target.place.project {
        return Ok(path.to_string_lossy().into());
    }
    Ok(std::path::absolute(path)?.to_string_lossy().into())
}
