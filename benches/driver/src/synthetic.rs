//! Generated tools and skills, in any number.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use toolbind::{Builder, Registry, Tool};

/// How many tools the small plugin has.
pub(crate) const PLUGIN_TOOLS: usize = 6;

const VERBS: [&str; 7] = [
    "list", "create", "update", "delete", "search", "export", "archive",
];
const NOUNS: [&str; 11] = [
    "invoice", "ticket", "branch", "message", "calendar", "contact", "document", "bucket",
    "payment", "project", "alert",
];

/// A word that only the tool of this number has in its description.
pub(crate) fn rare_word(number: usize) -> String {
    let consonant = |digit: u8| char::from(b"bcfhjkmpqv"[usize::from(digit - b'0')]);
    let middle: String = number.to_string().bytes().map(consonant).collect();
    format!("zo{middle}x")
}

/// Run-time tools, 50 to a server.
pub(crate) fn tools(count: usize) -> impl Iterator<Item = Tool> {
    (0..count).map(tool)
}

fn tool(number: usize) -> Tool {
    let verb = VERBS[number % VERBS.len()];
    let noun = NOUNS[number % NOUNS.len()];
    let properties = json!({
        "id": {"type": "string", "description": format!("The {noun} to {verb}.")},
        "limit": {"type": "integer", "minimum": 1, "description": "How many at most."},
        "labels": {"type": "array", "items": {"type": "string"}},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["id"]});
    let server = format!("service{}", number / 50);
    let name = format!("{verb}_{noun}_{number}");
    let description = format!(
        "Use this to {verb} a {noun} in the {} workspace.",
        rare_word(number)
    );
    Tool::from_fn(&server, &name, schema, |_, _| Ok(())).with_description(description)
}

/// The tools of the small plugin, and as many more as make up `count`.
pub(crate) fn registry(count: usize) -> Registry {
    Builder::from(toolbind::link![bench_ours])
        .tools(tools(count - PLUGIN_TOOLS))
        .build()
        .unwrap()
}

/// A temporary folder of generated skills.
pub(crate) struct Skills {
    pub(crate) count: usize,
    root: TempDir,
}

impl Skills {
    pub(crate) fn path(&self) -> &Path {
        self.root.path()
    }
}

/// Writes skills of 4 kB. Each names two tools of the small plugin, and one that is missing.
pub(crate) fn skills(count: usize) -> Skills {
    let root = TempDir::new().unwrap();
    let prose = crate::wire::prose(4000);
    for number in 0..count {
        let folder = root.path().join(format!("skill-{number}"));
        let text = format!(
            "---\nname: skill-{number}\ndescription: Does job {number}. Use it when asked to.\n\
             allowed-tools: mcp__bench__add Read\n---\n\
             Call `mcp__bench__add`, then `bench/echo`, then `mcp__absent__send`.\n\n{prose}\n"
        );
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("SKILL.md"), text).unwrap();
    }
    Skills { count, root }
}
