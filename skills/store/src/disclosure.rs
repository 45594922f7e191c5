//! The three steps by which a model meets a skill: the catalog, the body, the bundled files.

use std::sync::Arc;

use serde_json::{Value, json};
use toolbind_registry::text::{one_line, quoted, quoted_list, shortened};
use toolbind_registry::{Annotations, Content, Context, Result, Tool};

use crate::{Skill, SkillStore};

const MAX_SUMMARY_CHARS: usize = 1536;
const MAX_FILES_NAMED: usize = 50;

fn escaped(text: &str) -> String {
    let line = one_line(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    line.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

impl SkillStore {
    /// The list of skills for the system prompt: the same bytes for the same skills, and empty for none.
    /// Blocked skills, and those that models may not invoke, are left out.
    pub fn catalog(&self) -> String {
        let tools = self.registry.catalog();
        let entry = |skill: &Skill| {
            let summary = [
                skill.description(),
                &skill.field("when_to_use").unwrap_or_default(),
            ]
            .join(" ");
            let (name, summary) = (
                escaped(skill.name()),
                escaped(&shortened(&summary, MAX_SUMMARY_CHARS)),
            );
            format!("<skill><name>{name}</name><description>{summary}</description></skill>\n")
        };
        let usable = self
            .skills()
            .filter(|skill| skill.is_for_models() && skill.unmet(&tools).is_empty());
        match usable.map(entry).collect::<String>() {
            entries if entries.is_empty() => entries,
            entries => format!(
                "When a task fits one of these skills, call `activate_skill` with its name first.\n\n\
                 <available_skills>\n{entries}</available_skills>\n"
            ),
        }
    }

    /// The tools `activate_skill` and `read_skill_file`, or none if there is no skill for models.
    pub fn tools(self: &Arc<Self>) -> Vec<Tool> {
        if !self.skills().any(Skill::is_for_models) {
            return Vec::new();
        }
        let tool = |name,
                    description: &str,
                    properties: Value,
                    required: &[&str],
                    run: fn(&Self, &Value, &Context) -> Result<Content>| {
            let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
            let store = self.clone();
            Tool::from_fn("toolbind", name, schema, move |arguments, context| {
                run(&store, &arguments, context)
            })
            .with_description(description)
            .with_annotations(Annotations {
                read_only: Some(true),
                ..Annotations::NONE
            })
            .builtin()
        };
        let text = |description| json!({"type": "string", "description": description});
        let name = text("The skill's name.");
        vec![
            tool(
                "activate_skill",
                "Load the instructions of one of the available skills.",
                json!({"name": name, "arguments": text("What the skill should work on.")}),
                &["name"],
                Self::activate,
            ),
            tool(
                "read_skill_file",
                "Read a file that is bundled with a skill.",
                json!({"name": name, "path": text("The file's path within the skill's folder.")}),
                &["name", "path"],
                Self::read_bundled,
            ),
        ]
    }

    fn for_model(&self, arguments: &Value) -> Result<&Skill> {
        let skill = self.get(arguments["name"].as_str().unwrap_or_default())?;
        if !skill.is_for_models() {
            return Err(format!(
                "only the user can invoke the skill {}",
                quoted(skill.name())
            )
            .into());
        }
        Ok(skill)
    }

    fn activate(&self, arguments: &Value, context: &Context) -> Result<Content> {
        let skill = self.for_model(arguments)?;
        let given = arguments["arguments"].as_str().unwrap_or_default().into();
        let body = self.invoke(skill, Some(&given))?.body;
        context.grant(&self.grant(skill).tools);
        Ok(Content::text(
            match quoted_list(skill.files().iter().take(MAX_FILES_NAMED)) {
                files if files.is_empty() => body,
                files => format!("Bundled files, for `read_skill_file`: {files}\n\n{body}"),
            },
        ))
    }

    fn read_bundled(&self, arguments: &Value, _: &Context) -> Result<Content> {
        let path = arguments["path"].as_str().unwrap_or_default();
        let bytes = self.for_model(arguments)?.read_file(path)?;
        match (Skill::media_type(path), str::from_utf8(&bytes)) {
            (_, Ok(text)) => Ok(Content::text(text)),
            (image, _) if image.starts_with("image/") => Ok(Content::image(&bytes, image)),
            _ => Err(format!("{} is neither text nor an image", quoted(path)).into()),
        }
    }
}
