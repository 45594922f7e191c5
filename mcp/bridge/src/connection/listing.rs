//! Reads what a server has. A bad item is reported, and the others are kept.

use std::collections::{BTreeSet, HashMap};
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

/// Prompts and skills must not keep the tools waiting.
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
    pub(super) is_incomplete: bool,
}

pub(super) struct Lister {
    link: Arc<Link>,
    pub(super) introduction: Introduction,
    offer: Offer,
    /// A skill whose digests are the same is not fetched again.
    known_skills: Mutex<Skills>,
}

impl Lister {
    pub(super) fn new(link: Arc<Link>, introduction: Introduction, spec: &ServerSpec) -> Self {
        Self {
            link,
            introduction,
            offer: spec.settings.offer,
            known_skills: Mutex::default(),
        }
    }

    pub(super) async fn list(&self) -> Result<Listed, ServerFailure> {
        let link = &self.link;
        let tools = match link.pages("tools/list", "tools").await {
            Ok(tools) => tools,
            Err(failure) if failure.refusal().is_some() && !self.introduction.has("tools") => {
                Pages::default()
            }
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
        if let Some(prompts) = self.unless_failed(prompts, "prompts", &mut listed) {
            others.prompts = self.definitions(prompts, "prompt", &mut listed);
        }
        if let Some(skills) = self.unless_failed(skills, "skills", &mut listed) {
            for problem in &skills.problems {
                self.warn(&mut listed, problem);
            }
            others.skills = skills.digests();
            listed.skills = skills.offered();
            listed.skill_folders.clone_from(&skills.folders);
            *lock(&self.known_skills) = skills;
        }
        listed.live.others = others;
        Ok(listed)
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
            .within(EXTRAS_TIME, self.link.pages("prompts/list", "prompts"));
        listing.await.unwrap_or(Err(Failure::TimedOut(EXTRAS_TIME)))
    }

    fn has_skills(&self) -> bool {
        self.offer.skills && self.introduction.has_part("extensions", skills::EXTENSION)
    }

    async fn skills(&self) -> Result<Skills, Failure> {
        if !self.has_skills() {
            return Ok(Skills::default());
        }
        let known = lock(&self.known_skills).clone();
        Skills::fetch(&self.link, &known, EXTRAS_TIME).await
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
            let Ok(mut value) = item.get().parse::<Value>() else {
                self.warn(
                    listed,
                    &format!("lists a {noun} that nests too deeply, or has a number out of range"),
                );
                continue;
            };
            listed.live.secrets.redact_definition(&mut value);
            let definition = Definition::parse(overlay(item.get(), &value).text);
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
    let items = pages.items.iter().filter_map(|it| Object::parse(it.get()));
    items.filter_map(|it| Some((it.text(key)?, it))).collect()
}
