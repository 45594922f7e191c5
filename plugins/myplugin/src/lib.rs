//! A tool written with the traits that `#[tool]` stands for.

use toolbind::{Context, McpMetadata, McpPackageMetadata, McpTool, McpVisibleMetadata, inventory};

toolbind::plugin!(server = "myserver");

/// The example tool.
#[derive(Debug)]
pub struct DoSomething;

/// Its arguments.
#[toolbind::data]
#[derive(Debug)]
pub struct Input {
    /// What to do.
    task: Option<String>,
}

impl McpMetadata for DoSomething {
    const SERVER_NAME: &str = "myserver";
    const RAW_TOOL_NAME: &str = "do_something";
}

impl McpVisibleMetadata for DoSomething {
    const VISIBLE_TOOL_NAME: &str = "Do Something";
}

impl McpPackageMetadata for DoSomething {
    const PACKAGE_NAME: &str = "myplugin";
}

impl McpTool for DoSomething {
    const DESCRIPTION: &str = "Acknowledge a task. An example that changes nothing.";
    type Input = Input;
    type Output = String;

    async fn call(input: Input, _: &Context) -> toolbind::Result<String> {
        let task = input.task.as_deref().unwrap_or("something");
        Ok(format!("did {task}"))
    }
}

inventory::submit! { toolbind::entry!(DoSomething, do_something) }
