//! The `plugin` commands that change a file.

use toolbind::Builder;
use toolbind::host::{Config, HostError, Owner, Plan, ServerEntry, Sources};
use toolbind::text::quoted;
use toolbind_host::{Approvals, ConfigFile};
use toolbind_registry::text::suggestion;

use super::recipe;
use super::remote_entries::remote_id;
use crate::args::{Add, Edit, Place, Target, ToolSetting};
use crate::commands::edited_config::file_to_edit;
use crate::failure::Failure;
use crate::terminal::{harmless, note, print};

pub(crate) fn edit(edit: &Edit, plugins: Builder, sources: &Sources) -> Result<(), Failure> {
    match edit {
        Edit::Add(options) => add(options, sources),
        Edit::Remove(target) => remove(target, sources),
        Edit::Enable(target) => switch(target, true, plugins, sources),
        Edit::Disable(target) => switch(target, false, plugins, sources),
        Edit::Approve { name } => approve(name, sources),
        Edit::Tool(setting) => set_tool(setting, sources),
    }
}

fn confirm(done: &str, name: &str, file: &ConfigFile) {
    note(format!("{done} {} in {file}", quoted(name)));
}

fn add(options: &Add, sources: &Sources) -> Result<(), Failure> {
    let Target { name, place } = &options.target;
    if place.local && !sources.configs.is_empty() {
        return Err(Failure::Usage(
            "a config's private section holds only rules; leave out `--local`",
        ));
    }
    let file = file_to_edit(sources, *place)?;
    let written = recipe::entry(options, &file.path)?;
    if name.trim().is_empty() {
        return Err(Failure::Usage("the server's name is empty"));
    }
    let entry = ServerEntry::parse(name, &written, &file.path, Owner::User);
    file.add(name, written)?;
    // The user has just typed this entry, which is as good as reviewing it.
    if place.project {
        Approvals::approve_server(sources, &entry)?;
    }
    if let Some(problem) = entry.problem() {
        note(format!("note: it cannot start yet: {problem}"));
    }
    confirm("added", name, &file);
    Ok(())
}

fn remove(target: &Target, sources: &Sources) -> Result<(), Failure> {
    let file = file_to_edit(sources, target.place)?;
    file.remove(&target.name)?;
    confirm("removed", &target.name, &file);
    Ok(())
}

fn approve(name: &str, sources: &Sources) -> Result<(), Failure> {
    let path = sources.project_config();
    let config = Config::read(&path, Owner::Project)?;
    let entries = config.map(|config| config.servers).unwrap_or_default();
    let Some(entry) = entries.iter().find(|entry| entry.name == name) else {
        let suggestion = suggestion(name, entries.iter().map(|entry| entry.name.as_str()));
        let message = format!(
            "{} has no server {}{suggestion}",
            path.display(),
            quoted(name)
        );
        return Err(Failure::Message(message));
    };
    print(&harmless(entry.content()))?;
    Approvals::approve_server(sources, entry)?;
    confirm("approved the entry above as", name, &ConfigFile::at(path));
    Ok(())
}

fn set_tool(setting: &ToolSetting, sources: &Sources) -> Result<(), Failure> {
    let ToolSetting { name, tool, .. } = setting;
    let file = file_to_edit(sources, Place::default())?;
    let config = Config::read(&file.path, Owner::User)?;
    let Some(id) = config.and_then(|config| remote_id(&config, name)) else {
        let message = format!(
            "{} has no remote plugin {}",
            file.path.display(),
            quoted(name)
        );
        return Err(Failure::Message(message));
    };
    let keys = |key| ["remotePlugins", &id, "tools", tool, key];
    if let Some(policy) = &setting.policy {
        file.set(&keys("policy"), policy.as_str().into())?;
    }
    if let Some(enabled) = setting.enabled {
        file.set(&keys("enabled"), enabled.into())?;
    }
    confirm("set the policy of", tool, &file);
    Ok(())
}

/// What `enable` and `disable` change for a name.
enum Switch {
    /// The server's own entry.
    Server,
    /// The entry of the remote plugin with this ID.
    Remote(String),
    /// This name in `disabledPlugins`.
    Plugin(String),
}

fn switch(
    target: &Target,
    enabled: bool,
    plugins: Builder,
    sources: &Sources,
) -> Result<(), Failure> {
    let name = &target.name;
    let file = file_to_edit(sources, target.place)?;
    let switch = match file.read()?.and_then(|config| switch_in(&config, name)) {
        Some(switch) => switch,
        None => Switch::Plugin(plugin_name(name, plugins, sources)?),
    };
    match switch {
        Switch::Server => file.set_server_enabled(name, enabled)?,
        Switch::Remote(id) => file.set(&["remotePlugins", &id, "enabled"], enabled.into())?,
        Switch::Plugin(plugin) => file.set_plugin_enabled(&plugin, enabled)?,
    }
    confirm(if enabled { "enabled" } else { "disabled" }, name, &file);
    Ok(())
}

fn switch_in(config: &Config, name: &str) -> Option<Switch> {
    if config.servers.iter().any(|entry| entry.name == name) {
        Some(Switch::Server)
    } else if let Some(id) = remote_id(config, name) {
        Some(Switch::Remote(id))
    } else if config.disabled_plugins.iter().any(|it| it == name) {
        Some(Switch::Plugin(name.into()))
    } else {
        None
    }
}

/// How `disabledPlugins` names a linked plugin, a plugin folder or a server of one.
fn plugin_name(name: &str, plugins: Builder, sources: &Sources) -> Result<String, Failure> {
    let linked = plugins.linked();
    for plugin in linked.plugins() {
        if plugin.package == name || plugin.server == name {
            return Ok(plugin.package.into());
        }
    }
    let registry = plugins.build().map_err(HostError::from)?;
    let plan = Plan::read(sources, &registry)?;
    match plan.servers.iter().find(|server| server.name == name) {
        Some(server) if server.entry.owner == Owner::Plugin => Ok(name.into()),
        Some(server) => Err(Failure::Message(format!(
            "the server {} is in {}; choose that file with `--project`, `--local` or neither",
            quoted(name),
            server.entry.file.display()
        ))),
        None if plan.plugins.iter().any(|plugin| plugin.name == name) => Ok(name.into()),
        None => {
            let servers = plan.servers.iter().map(|server| server.name.as_str());
            let packages = linked.plugins().iter().map(|plugin| plugin.package);
            let suggestion = suggestion(name, servers.chain(packages));
            let message = format!("no plugin or server is called {}{suggestion}", quoted(name));
            Err(Failure::Message(message))
        }
    }
}
