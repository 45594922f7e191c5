//! The three steps by which a model meets a skill: the list in its system
//! prompt, the skill's text, and its bundled files.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::text::{one_line, quoted, quoted_list, shortened};
use toolbind_registry::{
    ACTIVATE_SKILL, Annotations, BUILTIN_SERVER, Content, Context, HostView, READ_SKILL_FILE,
    Result, Tool,
};

use crate::bundle::media_type;
use crate::skill::Skill;
use crate::store::SkillStore;

const MAX_SUMMARY_CHARS: usize = 1536;
/// The lengths that a short catalog tries.
const SHORT_SUMMARY_CHARS: [usize; 4] = [400, 200, 100, 50];
/// As a skill's name, it asks for the catalog.
const ALL: &str = "*";
const MAX_FILES_NAMED: usize = 50;

impl SkillStore {
    /// The list of skills for the system prompt: the same bytes for the same
    /// skills, and empty for none. Blocked skills, and those that models may
    /// not invoke, are left out.
    pub fn catalog(&self) -> String {
        let entries = Vec::from_iter(self.catalog_entries(MAX_SUMMARY_CHARS));
        catalog_of(&entries, ACTIVATE_SKILL)
    }

    /// The catalog for a host that cuts long instructions. The descriptions
    /// shrink, and then the list, until its entries fit in `max_bytes`.
    #[doc(hidden)]
    pub fn short_catalog(&self, view: &HostView, max_bytes: usize) -> String {
        let tool = view.whole_name(ACTIVATE_SKILL);
        let count = self.offered_to_models().count();
        // Only these are written: there may be thousands more.
        let fitting = |max_chars| -> Vec<String> {
            let mut bytes = 0;
            let fits = |entry: &String| {
                bytes += entry.len();
                bytes <= max_bytes
            };
            self.catalog_entries(max_chars).take_while(fits).collect()
        };
        let mut entries = fitting(MAX_SUMMARY_CHARS);
        if entries.len() == count {
            return catalog_of(&entries, &tool);
        }
        for max_chars in SHORT_SUMMARY_CHARS {
            entries = fitting(max_chars);
            if entries.len() == count {
                break;
            }
        }
        if entries.is_empty() {
            let [.., shortest] = SHORT_SUMMARY_CHARS;
            entries.extend(self.catalog_entries(shortest).next());
        }
        let catalog = catalog_of(&entries, &tool);
        format!("{catalog}This list is cut short. The name `{ALL}` gives all {count} in full.\n")
    }

    /// The skills that a model is told of.
    #[doc(hidden)]
    pub fn offered_to_models(&self) -> impl Iterator<Item = &Skill> {
        self.skills()
            .filter(|skill| skill.is_for_models() && !self.is_blocked(skill))
    }

    fn catalog_entries(&self, max_chars: usize) -> impl Iterator<Item = String> {
        let skills = self.offered_to_models();
        skills.map(move |it| catalog_entry(it, max_chars))
    }

    /// The tools `activate_skill` and `read_skill_file`, or none if there is
    /// no skill for models.
    pub fn tools(self: &Arc<Self>) -> Vec<Tool> {
        if !self.skills().any(Skill::is_for_models) {
            return Vec::new();
        }
        vec![self.clone().activating_tool(), self.clone().reading_tool()]
    }

    fn activating_tool(self: Arc<Self>) -> Tool {
        let schema = json!({
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The skill's name."},
                "arguments": {"type": "string", "description": "What the skill should work on."},
            },
            "required": ["name"],
            "additionalProperties": false,
        });
        let tool = Tool::from_fn(
            BUILTIN_SERVER,
            ACTIVATE_SKILL,
            schema,
            move |arguments, context| self.activate(&arguments, context),
        );
        read_only_builtin(
            tool,
            "Load the instructions of one of the available skills.",
        )
    }

    fn reading_tool(self: Arc<Self>) -> Tool {
        let schema = json!({
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The skill's name."},
                "path": {
                    "type": "string",
                    "description": "The file's path within the skill's folder.",
                },
            },
            "required": ["name", "path"],
            "additionalProperties": false,
        });
        let tool = Tool::from_fn(
            BUILTIN_SERVER,
            READ_SKILL_FILE,
            schema,
            move |arguments, _| self.read_bundled(&arguments),
        );
        read_only_builtin(tool, "Read a file that is bundled with a skill.")
    }

    fn skill_for_model(&self, arguments: &Value) -> Result<&Skill> {
        let skill = self.get(arguments["name"].as_str().unwrap_or_default())?;
        if !skill.is_for_models() {
            let name = quoted(skill.name());
            return Err(format!("only the user can invoke the skill {name}").into());
        }
        Ok(skill)
    }

    fn activate(&self, arguments: &Value, context: &Context) -> Result<Content> {
        let view = context.host_view();
        let whole_name = |tool: &str| view.as_ref().map_or(tool.into(), |it| it.whole_name(tool));
        if arguments["name"] == ALL {
            let entries = Vec::from_iter(self.catalog_entries(MAX_SUMMARY_CHARS));
            let catalog = catalog_of(&entries, &whole_name(ACTIVATE_SKILL));
            return Ok(Content::text(catalog));
        }
        let skill = self.skill_for_model(arguments)?;
        let typed = arguments["arguments"].as_str().unwrap_or_default().into();
        let body = match &view {
            Some(view) => self.invoke_in(skill, Some(&typed), view)?.body,
            None => self.invoke(skill, Some(&typed))?.body,
        };
        let grant = self.grant(skill);
        context.grant(&grant.tools);
        context.restrict(&grant.restrictions);
        let files = quoted_list(skill.files().iter().take(MAX_FILES_NAMED));
        if files.is_empty() {
            return Ok(Content::text(body));
        }
        let tool = whole_name(READ_SKILL_FILE);
        Ok(Content::text(format!(
            "Bundled files, for `{tool}`: {files}\n\n{body}"
        )))
    }

    fn read_bundled(&self, arguments: &Value) -> Result<Content> {
        let path = arguments["path"].as_str().unwrap_or_default();
        let bytes = self.skill_for_model(arguments)?.read_file(path)?;
        if let Ok(text) = str::from_utf8(&bytes) {
            Ok(Content::text(text))
        } else if media_type(path).starts_with("image/") {
            Ok(Content::image(&bytes, media_type(path)))
        } else {
            Err(format!("{} is neither text nor an image", quoted(path)).into())
        }
    }
}

fn read_only_builtin(tool: Tool, description: &str) -> Tool {
    let hints = Annotations {
        read_only: Some(true),
        ..Annotations::NONE
    };
    tool.with_description(description)
        .with_annotations(hints)
        .builtin()
}

fn catalog_of(entries: &[String], activating_tool: &str) -> String {
    if entries.is_empty() {
        return String::new();
    }
    format!(
        "When a task fits one of these skills, call `{activating_tool}` with its name first.\n\n\
         <available_skills>\n{}</available_skills>\n",
        entries.concat()
    )
}

fn catalog_entry(skill: &Skill, max_chars: usize) -> String {
    let when_to_use = skill.field("when_to_use").unwrap_or_default();
    let summary = shortened(&format!("{} {when_to_use}", skill.description()), max_chars);
    let name = escaped(skill.name());
    let summary = escaped(&summary);
    format!("<skill><name>{name}</name><description>{summary}</description></skill>\n")
}

/// The text on one line, unable to open or close a tag.
fn escaped(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    one_line(&words.join(" "))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
