//! The `plugin` commands that change a file.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use toolbind::bridge::{Approvals, Config, ConfigFile, Origin, ServerConfig};
use toolbind::host::{Plan, Sources};
use toolbind::remote::RemoteEntry;
use toolbind::text::{did_you_mean, nearest, quoted};
use toolbind::{Builder, Host};

use crate::args::{Edit, Recipe, Target};
use crate::output::{Failure, Output, harmless, note};

fn file(sources: &Sources, is_project: bool) -> Result<ConfigFile, Failure> {
    Ok(ConfigFile(
        match (&sources.configs[..], sources.project_config()) {
            (_, Some(project)) if is_project => project,
            ([], _) => sources.folders.user_config(),
            ([named], _) if !is_project => named.clone(),
            _ => {
                return Err(Failure::Usage(
                    "an edit needs one file: give `--config` once, or `--project`",
                ));
            }
        },
    ))
}

pub(crate) fn run(edit: &Edit, plugins: Builder, sources: &Sources) -> Result<(), Failure> {
    let approve = |server: &ServerConfig| {
        Approvals::load(&sources.folders, &sources.project)?.record(
            "server",
            &server.name,
            [server.content()],
        )
    };
    let (verb, name, file) = match edit {
        Edit::Add {
            target: Target { name, project },
            recipe,
            env,
            header,
        } => {
            let (file, mut entry) = (file(sources, *project)?, entry(recipe, *project)?);
            for (key, pairs) in [("env", env), ("headers", header)]
                .into_iter()
                .filter(|(_, pairs)| !pairs.is_empty())
            {
                entry[key] = pairs
                    .iter()
                    .map(|(name, value)| (name.clone(), json!(value)))
                    .collect::<Map<_, _>>()
                    .into();
            }
            let server = ServerConfig::new(name, entry.clone(), &file.0, Origin::User);
            if name.trim().is_empty() {
                return Err(Failure::Usage("the server's name is empty"));
            }
            file.add(name, entry)?;
            // The user has just typed this entry, which is as good as reviewing it.
            if *project {
                approve(&server)?;
            }
            server
                .problem()
                .inspect(|problem| note(format!("note: it cannot start yet: {problem}")));
            ("added", name, file)
        }
        Edit::Remove(Target { name, project }) => {
            let file = file(sources, *project)?;
            file.remove(name)?;
            ("removed", name, file)
        }
        Edit::Enable(target) => (
            "enabled",
            &target.name,
            switch(target, true, plugins, sources)?,
        ),
        Edit::Disable(target) => (
            "disabled",
            &target.name,
            switch(target, false, plugins, sources)?,
        ),
        Edit::Approve { name } => {
            let path = sources.project.join(".mcp.json");
            let servers = Config::read(&path, Origin::Project)?
                .map(|config| config.servers)
                .unwrap_or_default();
            let near = || did_you_mean(&nearest(name, servers.iter().map(|server| &*server.name)));
            let server = servers.iter().find(|server| server.name == *name);
            let server = server.ok_or_else(|| {
                format!(
                    "{} has no server {}{}",
                    path.display(),
                    quoted(name),
                    near()
                )
            })?;
            Output { json: false }.text(&harmless(&server.content()))?;
            approve(server)?;
            ("approved the entry above as", name, ConfigFile(path))
        }
        Edit::Tool {
            name,
            tool,
            policy,
            enabled,
        } => {
            let file = file(sources, false)?;
            let id = remote_id(&file.0, name)?.ok_or_else(|| {
                format!("{} has no remote plugin {}", file.0.display(), quoted(name))
            })?;
            for (key, value) in [("policy", json!(policy)), ("enabled", json!(enabled))]
                .into_iter()
                .filter(|(_, value)| !value.is_null())
            {
                file.set(&["remotePlugins", &id, "tools", tool, key], value)?;
            }
            ("set the policy of", tool, file)
        }
    };
    note(format!("{verb} {} in {}", quoted(name), file.0.display()));
    Ok(())
}

fn entry(recipe: &Recipe, is_project: bool) -> Result<Value, Failure> {
    // The user's config is read from any folder, so a path in it must be absolute.
    let anchored = |path: &Path| -> Result<String, Failure> {
        let path: PathBuf = if is_project {
            path.into()
        } else {
            std::path::absolute(path)?
        };
        Ok(path.to_string_lossy().into())
    };
    let mut words: Vec<String> = match recipe {
        Recipe {
            http: Some(url), ..
        } if url.starts_with("http://") || url.starts_with("https://") || url.starts_with('$') => {
            return Ok(json!({"type": "http", "url": url}));
        }
        Recipe { http: Some(_), .. } => {
            return Err(Failure::Usage(
                "the URL must start with http:// or https://",
            ));
        }
        Recipe {
            python: Some(script),
            ..
        } if !script.exists() => {
            return Err(format!("there is no script {}", script.display()).into());
        }
        Recipe {
            python: Some(script),
            ..
        } => {
            vec![
                if cfg!(windows) { "python" } else { "python3" }.into(),
                anchored(script)?,
            ]
        }
        Recipe {
            uvx: Some(package), ..
        } => vec!["uvx".into(), package.clone()],
        Recipe {
            npx: Some(package), ..
        } => vec!["npx".into(), "-y".into(), package.clone()],
        _ => Vec::new(),
    };
    words.extend(recipe.command.iter().cloned());
    let program = words.remove(0);
    let is_path = program.contains(std::path::is_separator) && !program.starts_with('$');
    let mut entry = json!({"type": "stdio", "command": if is_path { anchored(Path::new(&program))? } else { program }});
    if !words.is_empty() {
        entry["args"] = words.into();
    }
    Ok(entry)
}

fn remote_id(file: &Path, name: &str) -> Result<Option<String>, Failure> {
    let entries = Config::read(file, Origin::User)?
        .as_ref()
        .map(RemoteEntry::all_in)
        .unwrap_or_default();
    Ok(entries
        .into_iter()
        .flatten()
        .find(|entry| entry.plugin_id == name || entry.server == name)
        .map(|entry| entry.plugin_id))
}

fn switch(
    Target { name, project }: &Target,
    enabled: bool,
    plugins: Builder,
    sources: &Sources,
) -> Result<ConfigFile, Failure> {
    let file = file(sources, *project)?;
    let config = Config::read(&file.0, Origin::User)?;
    let linked = plugins
        .linked()
        .plugins()
        .iter()
        .find(|plugin| plugin.package == name || plugin.server == name);
    if config
        .iter()
        .flat_map(|config| &config.servers)
        .any(|server| server.name == *name)
    {
        file.set_server_enabled(name, enabled)?;
    } else if let Some(id) = remote_id(&file.0, name)? {
        file.set(&["remotePlugins", &id, "enabled"], enabled.into())?;
    } else if config
        .iter()
        .flat_map(|config| &config.disabled_plugins)
        .any(|disabled| disabled == name)
    {
        file.set_plugin_enabled(name, enabled)?;
    } else if let Some(plugin) = linked {
        file.set_plugin_enabled(plugin.package, enabled)?;
    } else {
        let plan = Plan::read(sources, plugins.linked())?;
        match plan.servers.iter().find(|(server, _)| server.name == *name) {
            Some((server, _)) if server.origin != Origin::Plugin => {
                return Err(format!(
                    "the server {} is in {}; choose that file with or without `--project`",
                    quoted(name),
                    server.file.display()
                )
                .into());
            }
            None if !plan.plugins.iter().any(|plugin| plugin.name == *name) => {
                let known = plan
                    .servers
                    .iter()
                    .map(|(server, _)| &*server.name)
                    .chain(plugins.linked().plugins().iter().map(|it| it.package));
                return Err(format!(
                    "no plugin or server is called {}{}",
                    quoted(name),
                    did_you_mean(&nearest(name, known))
                )
                .into());
            }
            _ => file.set_plugin_enabled(name, enabled)?,
        }
    }
    Ok(file)
}

pub(crate) async fn login(host: &Host, name: &str) -> Result<(), Failure> {
    crate::tool::note_unapproved(host);
    host.bridge()
        .login(name, |url| {
            note(format!(
                "Open this address in a browser to sign in:\n\n{}\n",
                harmless(url)
            ))
        })
        .await?;
    host.bridge().connect(name).await?;
    note(format!("signed in to {}", quoted(name)));
    Ok(())
}
