//! What a client tells its model about us: which servers and skills there are.
//!
//! One host shows its model only the first line, and another only the first
//! few thousand characters. So the names come first, and the longest texts last.

use std::collections::BTreeSet;

use toolbind_registry::text::{one_line, quoted_list};
use toolbind_registry::{
    ACTIVATE_SKILL, BROKER_NAME, Catalog, HostView, Listed, McpBinding, ServerRecord,
};
use toolbind_skills::SkillStore;

use super::outside;
use super::tools::ListedTools;

const MAX_FIRST_LINE_BYTES: usize = 250;
const MAX_SKILL_CATALOG_BYTES: usize = 2000;
const MAX_BYTES_OF_NAMES_IN_DESCRIPTION: usize = 800;

/// What the instructions speak of.
pub(crate) struct Introduction<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) tools: &'a ListedTools,
    pub(crate) store: &'a SkillStore,
    /// The name by which we announce ourselves.
    pub(crate) identity: &'a str,
    /// The program's own text.
    pub(crate) own: Option<&'a str>,
    /// The outside servers that have failed.
    pub(crate) down: BTreeSet<String>,
    /// Whether a server that starts late is reached only through the broker.
    pub(crate) brokers_late_servers: bool,
}

impl Introduction<'_> {
    /// Empty if there is nothing to say.
    pub(crate) fn write(&self, view: &HostView) -> String {
        let mut servers = Vec::from_iter(self.catalog.servers());
        servers.retain(|server| is_offered(server, self.catalog, view));
        let mut skills = Vec::new();
        if self.tools.has_builtin(ACTIVATE_SKILL) {
            skills.extend(self.store.offered_to_models().map(|it| it.name()));
        }
        let outages = self.outages(&servers);

        let mut parts = Vec::new();
        // The name of a lone server is known already.
        let is_lone = servers.iter().all(|server| server.name == self.identity);
        if !is_lone || !skills.is_empty() || !outages.is_empty() {
            parts.push(self.first_line(&servers, &skills, view));
        }
        parts.extend(self.own.map(Into::into));
        parts.extend(outages);
        if !skills.is_empty() {
            let catalog = self.store.short_catalog(view, MAX_SKILL_CATALOG_BYTES);
            parts.push(catalog.trim_end().into());
        }
        parts.extend(outside::instructions(self.catalog, |tool| {
            Some(view.whole_name(&self.tools.name_of(tool)?))
        }));
        parts.join("\n\n")
    }

    fn first_line(&self, servers: &[&ServerRecord], skills: &[&str], view: &HostView) -> String {
        let mut labels = Vec::new();
        for server in servers {
            let name = one_line(&server.name);
            if self.down.contains(&server.name) {
                labels.insert(0, format!("{name} (down)"));
            } else if server.is_listed() {
                labels.push(name);
            } else {
                labels.push(format!("{name} (starting)"));
            }
        }
        let skills: Vec<_> = skills.iter().map(|name| one_line(name)).collect();
        let skills_label = format!("Skills (load with {})", view.whole_name(ACTIVATE_SKILL));

        // Each list gets half of the line, and what the other leaves of its half.
        let advice = self.advice(servers);
        let room = MAX_FIRST_LINE_BYTES - advice.len();
        let half = sentence(&skills_label, &skills, room / 2);
        let of_servers = sentence("Servers", &labels, room - half.len());
        let of_skills = sentence(&skills_label, &skills, room - of_servers.len());
        (of_servers + &advice + &of_skills).trim_end().into()
    }

    /// What to do about outages, for a model that sees only the first line.
    fn advice(&self, servers: &[&ServerRecord]) -> String {
        let is_down = |server: &&ServerRecord| self.down.contains(&server.name);
        let is_starting = |server: &&ServerRecord| !is_down(server) && !server.is_listed();
        let mut advice = String::new();
        if servers.iter().any(is_down) {
            advice += "Tell the user what is down. ";
        }
        if servers.iter().any(is_starting) && self.brokers_late_servers {
            advice += &format!("If tools are missing, try {BROKER_NAME}. ");
        }
        advice
    }

    fn outages(&self, servers: &[&ServerRecord]) -> Vec<String> {
        let mut down = Vec::new();
        let mut starting = Vec::new();
        for server in servers {
            if self.down.contains(&server.name) {
                down.push(&server.name);
            } else if !server.is_listed() {
                starting.push(&server.name);
            }
        }
        let mut notes = Vec::new();
        if !down.is_empty() {
            notes.push(format!(
                "These servers are down, so their tools do not work: {}. Tell the user; \
                 `toolbind plugin list --connect` shows them why.",
                quoted_list(down)
            ));
        }
        if !starting.is_empty() {
            notes.push(format!(
                "These servers were still starting, so their tools may come later: {}. If you \
                 need one and lack its tools, tell the user.",
                quoted_list(starting)
            ));
        }
        notes
    }
}

/// A tool's description with the skills' names, since Gemini CLI's screen drops instructions.
pub(super) fn with_skills(description: &str, store: &SkillStore) -> String {
    let names = Vec::from_iter(store.offered_to_models().map(|it| one_line(it.name())));
    let names = sentence("They are", &names, MAX_BYTES_OF_NAMES_IN_DESCRIPTION);
    format!("{description} {names}The name `*` says what each is for.")
}

fn is_offered(server: &ServerRecord, catalog: &Catalog, view: &HostView) -> bool {
    let has_name = |tool: &McpBinding| (view.listed)(tool) != Listed::No;
    if server.tools().is_empty() {
        return !catalog.denies_server(server) && has_name(&McpBinding::new(&server.name, "NAME"));
    }
    let mut tools = server.tools().iter();
    tools.any(|tool| !catalog.is_denied(tool) && has_name(tool.binding()))
}

/// `Label: a, b, 3 more. `, with as many names as fit. It is empty without names.
fn sentence(label: &str, names: &[String], max_bytes: usize) -> String {
    let with_first = |count: usize| {
        let mut items = names[..count].to_vec();
        if count < names.len() {
            items.push(format!("{} more", names.len() - count));
        }
        format!("{label}: {}. ", items.join(", "))
    };
    if names.is_empty() {
        return String::new();
    }
    // No name is shorter than its comma.
    let most = names.len().min(max_bytes / 2);
    let mut sentences = (0..=most).rev().map(with_first);
    sentences
        .find(|it| it.len() <= max_bytes)
        .unwrap_or_default()
}
