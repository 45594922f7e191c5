//! Reads what a server has. A bad item is reported, and the others are kept.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use toolbind_registry::json::{Object, overlay};
use toolbind_registry::outside::{OfferedSkill, ResourceLists};
use toolbind_registry::text::quoted;
use toolbind_registry::{Code, Diagnostic, lock};
use toolbind_wire::headers::{flaw_of_marks, header_arguments};
use toolbind_wire::meta;

use super::capabilities;
use super::handshake::Introduction;
use super::link::{Link, Transport};
use super::pages::Pages;
use super::skills::{self, Skills};
use crate::error::ServerFailure;
use crate::lock::{Definition, Definitions, INSTRUCTIONS_KEY, Live, Others};
use crate::spec::{Offer, ServerSpec};
use crate::transports::Failure;

/// Prompts and skills must not keep the tools waiting. What is late comes at the next try.
const EXTRAS_TIME: Duration = Duration::from_secs(5);
const MAX_PROBLEMS: usize = 50;
const MAX_INSTRUCTIONS_BYTES: usize = 1 << 20;

/// All that a server has listed.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Listed {
    pub(crate) live: Live,
    pub(crate) skills: Vec<Arc<OfferedSkill>>,
    /// The URIs of the folders of all its skills, the left-out ones too.
    pub(crate) skill_folders: Vec<String>,
    pub(crate) gateways: BTreeSet<String>,
    /// Whether its client had other capabilities than the one that makes a lock.
    pub(crate) has_other_client: bool,
    pub(crate) problems: Vec<Diagnostic>,
    /// How long it stays fresh, by the server's own word.
    pub(super) time_to_live: Duration,
    /// Whether a list is missing that may come at another try.
    pub(crate) is_incomplete: bool,
}

pub(super) struct Lister {
    link: Arc<Link>,
    pub(super) introduction: Introduction,
    offer: Offer,
    extras_time: Duration,
    known: Mutex<Known>,
}

/// What was listed last. A skill whose digests are the same is not fetched again.
#[derive(Default)]
struct Known {
    prompts: Definitions,
    skills: Skills,
}

impl Lister {
    pub(super) fn new(link: Arc<Link>, introduction: Introduction, spec: &ServerSpec) -> Self {
        let extras_time = if link.surroundings.is_locking {
            spec.settings.connect_time / 2
        } else {
            EXTRAS_TIME
        };
        Self {
            extras_time,
            link,
            introduction,
            offer: spec.settings.offer,
            known: Mutex::default(),
        }
    }

    pub(super) async fn list(&self) -> Result<Listed, ServerFailure> {
        let link = &self.link;
        let tools = match self.tools().await {
            Ok(tools) => tools,
            Err(failure) => {
                link.has_lost_session(&failure).await;
                return Err(link
                    .explainer
                    .diagnose("did not list its tools", &failure)
                    .await);
            }
        };
        let mut listed = Listed::default();
        listed.live.secrets = link.explainer.secrets.clone();
        listed.has_other_client = link.surroundings.capabilities() != capabilities::usual();
        listed.gateways = tools
            .first
            .object("_meta")
            .read(meta::GATEWAYS)
            .unwrap_or_default();
        let millis: u32 = tools.first.read("ttlMs").unwrap_or(0);
        listed.time_to_live = Duration::from_millis(millis.into());
        listed.live.tools = self.definitions(tools, "tool", &mut listed);
        self.take_header_arguments(&mut listed);

        let mut others = Others {
            has_resources: self.offer.resources && self.introduction.has("resources"),
            instructions: self.instructions(&mut listed),
            ..Others::default()
        };
        let (prompts, skills) = tokio::join!(self.prompts(), self.skills());
        // Where a list fails, the one before stays.
        let mut known = lock(&self.known);
        if let Some(prompts) = self.unless_failed(prompts, "prompts", &mut listed) {
            known.prompts = self.definitions(prompts, "prompt", &mut listed);
        }
        if let Some(skills) = self.unless_failed(skills, "skills", &mut listed) {
            known.skills = skills;
        }
        for problem in &known.skills.problems {
            self.warn(&mut listed, problem);
        }
        others.prompts = known.prompts.clone();
        others.skills = known.skills.digests();
        listed.skills = known.skills.offered();
        listed.skill_folders.clone_from(&known.skills.folders);
        listed.is_incomplete |= known.skills.is_incomplete;
        listed.live.others = others;
        Ok(listed)
    }

    /// A server that does not say that it has tools is asked all the same, since many forget to.
    async fn tools(&self) -> Result<Pages, Failure> {
        let listing = self.link.pages("tools/list", "tools");
        if self.introduction.has("tools") {
            return listing.await;
        }
        match self.link.within(EXTRAS_TIME, listing).await {
            Ok(Err(failure)) if self.link.closed.is_raised() => Err(failure),
            Ok(Ok(tools)) => Ok(tools),
            _ => Ok(Pages::default()),
        }
    }

    fn instructions(&self, listed: &mut Listed) -> Definitions {
        let mut definitions = Definitions::new();
        match &self.introduction.instructions {
            Some(_) if !self.offer.instructions => {}
            Some(text) if text.len() > MAX_INSTRUCTIONS_BYTES => {
                self.warn(listed, "has instructions over the limit of 1 MiB");
            }
            Some(text) => {
                // A line each, so that a change shows as one.
                let mut text = Value::from(text.as_str());
                listed.live.secrets.redact_definition(&mut text);
                let lines = Vec::from_iter(text.as_str().unwrap_or_default().split('\n'));
                definitions.insert(INSTRUCTIONS_KEY.into(), Definition::of(&lines));
            }
            None => {}
        }
        definitions
    }

    async fn prompts(&self) -> Result<Pages, Failure> {
        if !self.offer.prompts || !self.introduction.has("prompts") {
            return Ok(Pages::default());
        }
        let listing = self
            .link
            .within(self.extras_time, self.link.pages("prompts/list", "prompts"));
        listing
            .await
            .unwrap_or(Err(Failure::TimedOut(self.extras_time)))
    }

    fn has_skills(&self) -> bool {
        self.offer.skills && self.introduction.has_part("extensions", skills::EXTENSION)
    }

    async fn skills(&self) -> Result<Skills, Failure> {
        if !self.has_skills() {
            return Ok(Skills::default());
        }
        let known = lock(&self.known).skills.clone();
        Skills::fetch(&self.link, &known, self.extras_time).await
    }

    fn unless_failed<T>(
        &self,
        list: Result<T, Failure>,
        what: &str,
        listed: &mut Listed,
    ) -> Option<T> {
        match list {
            Ok(list) => Some(list),
            Err(failure) => {
                listed.is_incomplete |= failure.refusal().is_none();
                self.warn(listed, &format!("did not list its {what}: {failure}"));
                None
            }
        }
    }

    fn definitions(&self, pages: Pages, noun: &str, listed: &mut Listed) -> Definitions {
        if pages.is_cut {
            let limits = Pages::LIMITS;
            self.warn(
                listed,
                &format!("lists more {noun}s than {limits}; the rest is left out"),
            );
        }
        let mut definitions = Definitions::new();
        for item in pages.items {
            let Ok(mut value) = item.parse::<Value>() else {
                self.warn(
                    listed,
                    &format!("lists a {noun} that nests too deeply, or has a number out of range"),
                );
                continue;
            };
            listed.live.secrets.redact_definition(&mut value);
            let definition = Definition::parse(overlay(&item, &value).text);
            let name = value["name"].as_str().unwrap_or_default();
            if name.is_empty() {
                self.warn(listed, &format!("lists a {noun} without a name"));
            } else if *definitions
                .entry(name.into())
                .or_insert_with(|| definition.clone())
                != definition
            {
                let name = quoted(name);
                self.warn(
                    listed,
                    &format!("lists two {noun}s called {name}; the first is used"),
                );
            }
        }
        definitions
    }

    /// Over stateless HTTP, a tool may want arguments repeated in headers.
    fn take_header_arguments(&self, listed: &mut Listed) {
        let Transport::Streamable(streamable) = &self.link.transport else {
            return;
        };
        if !self.link.is_stateless() {
            return;
        }
        let mut by_tool = HashMap::new();
        let mut flaws = Vec::new();
        for (name, definition) in &listed.live.tools {
            if !definition.json().contains("x-mcp-header") {
                continue;
            }
            let schema = &definition.to_value()["inputSchema"];
            match flaw_of_marks(schema) {
                Some(flaw) => flaws.push((name.clone(), flaw)),
                None => drop(by_tool.insert(name.clone(), header_arguments(schema))),
            }
        }
        for (name, flaw) in flaws {
            listed.live.tools.remove(&name);
            let name = quoted(&name);
            self.warn(
                listed,
                &format!("lists {name}, which is left out: an `x-mcp-header` {flaw}"),
            );
        }
        streamable.set_header_arguments(by_tool);
    }

    /// They are users' data, so they are read only when someone asks for them.
    pub(super) async fn resources(&self) -> Result<ResourceLists, Failure> {
        if !self.introduction.has("resources") {
            return Ok(ResourceLists::default());
        }
        let (resources, templates) = tokio::join!(
            self.link.pages("resources/list", "resources"),
            self.link
                .pages("resources/templates/list", "resourceTemplates")
        );
        Ok(ResourceLists {
            resources: by_key(resources?, "uri"),
            templates: by_key(templates.unwrap_or_default(), "uriTemplate"),
        })
    }

    fn warn(&self, listed: &mut Listed, what: &str) {
        if listed.problems.len() < MAX_PROBLEMS {
            let message = self.link.explainer.explain(what).to_string();
            listed
                .problems
                .push(Diagnostic::warning(Code::BadToolList, message));
        }
    }
}

fn by_key(pages: Pages, key: &str) -> Vec<(String, Object)> {
    let mut by_key = Vec::new();
    let mut seen = HashSet::new();
    for item in pages.items.iter().filter_map(|it| Object::of_json(it)) {
        // A server that repeats its cursor repeats a page too.
        if let Some(uri) = item.text(key).filter(|uri| seen.insert(uri.clone())) {
            by_key.push((uri, item));
        }
    }
    by_key
}
