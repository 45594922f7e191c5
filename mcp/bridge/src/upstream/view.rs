//! Keeps the registry's view of a server up to date: what it has listed or else
//! what its lock has, without what is held back.

use std::sync::Arc;

use toolbind_registry::outside::Offering;
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic, ServerRecord, Tool, lock};

use super::definitions::{idle_excludes, needs_tasks, to_tool};
use super::life::{Upstream, UpstreamState};
use crate::connection::Listed;
use crate::error::ServerFailure;
use crate::lock::{Changes, INSTRUCTIONS_KEY, Kind, Record, with_settings};

impl Upstream {
    /// Offers the other's tools until this one has listed its own.
    pub(crate) fn inherit_tools(&self, replaced: &Self) {
        let inherited = lock(&replaced.state).listed.clone();
        let mut state = lock(&self.state);
        state.is_stale = inherited.is_some();
        state.listed = inherited;
    }

    pub(crate) fn is_stale(&self) -> bool {
        lock(&self.state).is_stale
    }

    /// What was left out or held back, and why.
    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let state = lock(&self.state);
        [&state.problems[..], &state.clashes].concat()
    }

    pub(crate) fn record(&self) -> Option<Record> {
        lock(&self.state).locked.clone()
    }

    /// What it listed last.
    pub(crate) fn listed(&self) -> Option<Arc<Listed>> {
        lock(&self.state).listed.clone()
    }

    /// Takes in what its lock file says now.
    pub(crate) fn set_locked(self: &Arc<Self>, record: Option<Record>) {
        let mut state = lock(&self.state);
        if state.locked != record {
            state.locked = record;
            self.update_registry(&mut state);
        }
    }

    /// Takes in what the server has just listed, and says whether that is news.
    pub(super) fn set_listed(self: &Arc<Self>, listed: Listed) -> bool {
        let mut state = lock(&self.state);
        if state.is_in_circle || (state.listed.as_deref() == Some(&listed) && !state.is_stale) {
            return false;
        }
        state.is_stale = false;
        // It stays refused. Otherwise both gateways would let go, and start over.
        state.is_in_circle = listed.gateways.contains(&self.shared.frontage.id);
        state.listed = Some(Arc::new(listed));
        self.update_registry(&mut state);
        true
    }

    /// The state stays locked, so that an older list cannot land after a newer one.
    fn update_registry(self: &Arc<Self>, state: &mut UpstreamState) {
        let (record, tools) = self.view_of(state);
        if state.is_forbidden {
            return;
        }
        let Some(registry) = self.shared.registry.upgrade() else {
            return;
        };
        state.clashes = registry.set_server(record, tools);
        for diagnostic in state.problems.iter().chain(&state.clashes) {
            tracing::warn!(server = self.spec.name, "{}", diagnostic.message);
        }
    }

    /// The server and its tools, as the registry should have them now.
    pub(crate) fn view(self: &Arc<Self>) -> (ServerRecord, Vec<Tool>) {
        self.view_of(&mut lock(&self.state))
    }

    /// It also notes what is held back, and what is wrong.
    fn view_of(self: &Arc<Self>, state: &mut UpstreamState) -> (ServerRecord, Vec<Tool>) {
        let mut server = ServerRecord::new(&self.spec.name, self.spec.package.as_deref());
        server.original_name.clone_from(&self.spec.original_name);
        server.takes_allow_rules = self.spec.takes_allow_rules;
        state.problems.clear();
        state.locked_skill_folders = state.locked.iter().flat_map(skill_folders).collect();
        if state.is_in_circle {
            state.problems.push(self.circle());
            return (server, Vec::new());
        }
        let Some(shown) = self.shown(state) else {
            return (self.pending(server), Vec::new());
        };
        let listed = state.listed.clone();
        let mut tools = Vec::new();
        for (wire_name, definition) in &shown.tools {
            if state
                .held_back
                .contains_key(&(Kind::Tool, wire_name.clone()))
            {
                continue;
            }
            let upstream = self.clone();
            let name = Arc::<str>::from(wire_name.as_str());
            let call =
                move |arguments, context| upstream.clone().call(name.clone(), arguments, context);
            let Some(tool) = to_tool(&self.spec, wire_name, definition, call) else {
                continue;
            };
            // An old lock may not show this, and the server's own list does.
            let whole = listed.as_ref().and_then(|it| it.live.tools.get(wire_name));
            match needs_tasks(&self.spec, wire_name, whole.unwrap_or(definition)) {
                Some(warning) => state.problems.push(warning),
                None => tools.push(tool),
            }
        }
        // Such a server may list other things to each user.
        if self.spec.adapter.is_none() {
            server.offering = Some(self.offering(&shown, state).into());
        }
        (server, tools)
    }

    /// What the server listed or else, if its entry is unchanged, what the lock has.
    fn shown(&self, state: &mut UpstreamState) -> Option<Record> {
        let Some(listed) = state.listed.clone() else {
            let locked = state.locked.as_ref()?;
            let lock_spec = self.spec.lock.as_ref()?;
            let is_usable = locked.entry == lock_spec.entry_digest && !locked.is_partial;
            return is_usable.then(|| with_settings(locked, lock_spec));
        };
        let shown = listed.live.covered_by(state.locked.as_ref());
        state.held_back = match &state.locked {
            Some(locked) => listed.live.changes(&self.spec.name, &shown, locked),
            None => Changes::new(),
        };
        state.problems.clone_from(&listed.problems);
        state
            .problems
            .extend(idle_excludes(&self.spec, &listed.live.tools));
        state
            .problems
            .extend(self.lock_warnings(&listed, &shown, &state.held_back));
        Some(shown)
    }

    fn lock_warnings(
        &self,
        listed: &Listed,
        shown: &Record,
        held_back: &Changes,
    ) -> Vec<Diagnostic> {
        let Some(lock_spec) = &self.spec.lock else {
            return Vec::new();
        };
        // Some servers list more tools to a client that can do more.
        let may_depend_on_client = listed.has_other_client || self.spec.settings.locks_all_tools;
        let mut messages = Vec::new();
        for ((kind, name), change) in held_back {
            let is_gone = !shown.of(*kind).contains_key(name);
            if *kind != Kind::Tool || !may_depend_on_client {
                messages.push(with_advice(change));
            } else if !is_gone {
                messages.push(format!("{} {OTHER_CLIENT_ADVICE}", with_advice(change)));
            }
        }
        if shown.others.is_none() && listed.live.others.has_text() {
            messages.push(format!(
                "the lock has only the tools of the server {}, so its instructions, prompts and \
                 skills wait until you run `toolbind lock`",
                quoted(&self.spec.name)
            ));
        }
        let warning =
            |message| Diagnostic::warning(Code::HeldBack, message).in_file(&lock_spec.file);
        messages.into_iter().map(warning).collect()
    }

    fn offering(self: &Arc<Self>, shown: &Record, state: &UpstreamState) -> Offering {
        let offered = |kind| {
            let definitions = shown.of(kind).iter();
            definitions
                .filter(move |(name, _)| !state.held_back.contains_key(&(kind, (*name).clone())))
        };
        let instructions = offered(Kind::Instructions).find(|(name, _)| *name == INSTRUCTIONS_KEY);
        let lines =
            instructions.and_then(|(_, it)| serde_json::from_str::<Vec<String>>(it.json()).ok());
        let listed = state.listed.as_deref();
        let mut skills = listed.map(|it| it.skills.clone()).unwrap_or_default();
        skills.retain(|skill| offered(Kind::Skill).any(|(name, _)| *name == skill.name));
        let others = listed.map(|it| &it.live.others).or(shown.others.as_ref());
        Offering {
            instructions: lines.map(|lines| lines.join("\n")),
            prompts: offered(Kind::Prompt)
                .map(|(name, it)| (name.clone(), it.to_object()))
                .collect(),
            skills,
            has_skills: offered(Kind::Skill).next().is_some(),
            has_resources: others.map_or(self.spec.settings.offer.resources, |it| it.has_resources),
            gateways: listed.map(|it| it.gateways.clone()).unwrap_or_default(),
            relay: self.clone(),
        }
    }

    /// Marks the server as pending, so that the first search for one of its
    /// tools starts it.
    fn pending(self: &Arc<Self>, record: ServerRecord) -> ServerRecord {
        let upstream = self.clone();
        record.pending(move || {
            let connecting = upstream.connect();
            Box::pin(async {
                match connecting.await {
                    Ok(_) => Ok(()),
                    Err(error) => Err(Arc::new(error) as _),
                }
            })
        })
    }

    fn circle(&self) -> Diagnostic {
        let message = format!(
            "the server {} is a gateway that leads back to this one, so it is not used; remove \
             one of the entries",
            quoted(&self.spec.name)
        );
        Diagnostic::error(Code::UnusableServer, message).in_file(&self.spec.file)
    }
}

fn skill_folders(record: &Record) -> impl Iterator<Item = String> {
    let uris = record
        .of(Kind::Skill)
        .values()
        .filter_map(|it| it.to_object().text("uri"));
    uris.filter_map(|uri| Some(uri.strip_suffix("SKILL.md")?.into()))
}

const OTHER_CLIENT_ADVICE: &str = "If the server lists it only to a client with sampling, roots \
    or URL questions, first set `\"lockAllTools\": true` in its entry.";

/// The new text is what no one has reviewed, so a model does not get to read it.
pub(super) fn held_back(change: &str) -> ServerFailure {
    let (headline, _) = change.split_once(":\n").unwrap_or((change, ""));
    ServerFailure {
        message: format!("the call was held back: {headline}"),
        for_operator: with_advice(&change[headline.len()..]),
    }
}

fn with_advice(change: &str) -> String {
    format!("{change}\nReview this, then run `toolbind lock`.")
}
