//! The program's own code on the call path, and the call as that code sees it.

use std::sync::Arc;

use serde_json::Value;

use super::decision::Decision;
use super::record::Observer;
use crate::context::Context;
use crate::result::{Result, ToolResult};
use crate::rule::Effect;
use crate::sync::BoxFuture;
use crate::text::one_line;
use crate::tool::{Arguments, Tool};

/// A call as rules, hooks and the approver see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The resolved tool.
    pub tool: &'a Tool,
    /// The arguments, after repair.
    pub arguments: &'a Value,
    /// Who calls.
    pub context: &'a Context,
    /// The arguments as a tool passes them on, or else empty.
    text: &'a str,
}

impl<'a> Call<'a> {
    pub(crate) fn new(tool: &'a Tool, arguments: &'a Value, context: &'a Context) -> Self {
        Self {
            tool,
            arguments,
            context,
            text: "",
        }
    }

    pub(crate) fn of(tool: &'a Tool, arguments: &'a Arguments, context: &'a Context) -> Self {
        Self {
            text: &arguments.text,
            ..Self::new(tool, &arguments.value, context)
        }
    }

    /// The question to put to a user: the tool and all its arguments, safe to print.
    pub fn prompt(&self) -> String {
        let path = self.tool.binding.path();
        one_line(&match self.text {
            "" => format!("Allow {path} with {}?", self.arguments),
            text => format!("Allow {path} with {text}?"),
        })
    }
}

type Decide = Box<dyn Fn(&Call) -> Option<Effect> + Send + Sync>;
type Approver = Box<dyn Fn(&Call, &Decision) -> BoxFuture<'static, bool> + Send + Sync>;
type Before = Box<dyn Fn(&Call) -> Result<()> + Send + Sync>;
type After = Box<dyn Fn(&Call, &mut ToolResult) + Send + Sync>;

pub(crate) struct CodeRule {
    pub(crate) name: Arc<str>,
    pub(crate) decide: Decide,
}

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) rules: Vec<CodeRule>,
    pub(crate) approver: Option<Approver>,
    pub(crate) before: Vec<Before>,
    pub(crate) after: Vec<After>,
    pub(crate) observers: Vec<Observer>,
}

impl Hooks {
    /// Whether any of them looks at every call's arguments.
    #[inline]
    pub(crate) fn read_arguments(&self) -> bool {
        !self.rules.is_empty() || !self.before.is_empty() || !self.after.is_empty()
    }
}
