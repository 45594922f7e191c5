//! The three steps by which a model meets a skill: the list in its system
//! prompt, the skill's text, and its bundled files.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::text::{one_line, quoted, quoted_list, shortened};
use toolbind_registry::{
    ACTIVATE_SKILL, Annotations, BUILTIN_SERVER, Content, Context, READ_SKILL_FILE, Result, Tool,
};

use crate::bundle::media_type;
use crate::skill::Skill;
use crate::store::SkillStore;

const MAX_SUMMARY_CHARS: usize = 1536;
const MAX_FILES_NAMED: usize = 50;

impl SkillStore {
    /// The list of skills for the system prompt: the same bytes for the same
    /// skills, and empty for none. Blocked skills, and those that models may
    /// not invoke, are left out.
    pub fn catalog(&self) -> String {
        let entries: String = self
            .skills()
            .filter(|skill| skill.is_for_models() && !self.is_blocked(skill))
            .map(catalog_entry)
            .collect();
        if entries.is_empty() {
            return entries;
        }
        format!(
            "When a task fits one of these skills, call `activate_skill` with its name first.\n\n\
             <available_skills>\n{entries}</available_skills>\n"
        )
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
        let skill = self.skill_for_model(arguments)?;
        let typed = arguments["arguments"].as_str().unwrap_or_default();
        let body = self.invoke(skill, Some(&typed.into()))?.body;
        let grant = self.grant(skill);
        context.grant(&grant.tools);
        context.restrict(&grant.restrictions);
        let files = quoted_list(skill.files().iter().take(MAX_FILES_NAMED));
        if files.is_empty() {
            return Ok(Content::text(body));
        }
        Ok(Content::text(format!(
            "Bundled files, for `read_skill_file`: {files}\n\n{body}"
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

fn catalog_entry(skill: &Skill) -> String {
    let when_to_use = skill.field("when_to_use").unwrap_or_default();
    let summary = shortened(
        &format!("{} {when_to_use}", skill.description()),
        MAX_SUMMARY_CHARS,
    );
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
