//! The third stage of a call: the rules decide, and may ask the user.

use std::sync::Arc;

use serde_json::{Value, json};

use super::failures;
use super::run::unless_stopped;
use crate::context::{Approval, Context, Question, RuleKeeper};
use crate::policy::{Call, CallRecord, Decision, Outcome, Reason, ToolWithRules};
use crate::registry::Registry;
use crate::result::{FailureKind, Result};
use crate::rule::Effect;
use crate::sync::lock;
use crate::tool::{Arguments, Tool};

/// The field of an approval that offers to allow the tool for good. Codex shows only
/// the field's choices, as if they answered the question, so they must: "No" is one.
const CHOICE: &str = "allow";
const ONCE: &str = "Yes";
const ALWAYS: &str = "Yes, and always allow this tool";
const NO: &str = "No";

pub(super) enum Authorized {
    Yes,
    /// The user said yes, but meanwhile the tool or its rules became this.
    ButChanged(Arc<ToolWithRules>),
}

impl Registry {
    /// What policy would decide for a call, and which rule decides it.
    pub fn decide(&self, tool: &Arc<Tool>, arguments: &Value, context: &Context) -> Decision {
        let target = self
            .with_current_rules(tool)
            .unwrap_or_else(|| ToolWithRules::new(tool.clone()).into());
        let target = self.with_turns_rules(target, context);
        target.decide(&Call::new(tool, arguments, context), &self.0.hooks.rules)
    }

    /// The tool of this name as the catalog has it now.
    pub(super) fn with_current_rules(&self, tool: &Arc<Tool>) -> Option<Arc<ToolWithRules>> {
        let catalog = self.0.catalog.load();
        if tool.is_builtin() {
            return Some(catalog.rules_of_builtin(tool.clone()).into());
        }
        let name = &*tool.binding.callable_name;
        catalog.by_callable_name().get(name).cloned()
    }

    /// Adds the rules that hold for this turn alone. Most turns have none.
    #[inline]
    pub(super) fn with_turns_rules(
        &self,
        mut target: Arc<ToolWithRules>,
        context: &Context,
    ) -> Arc<ToolWithRules> {
        if let Some(rules) = context.restrictions() {
            let target = Arc::make_mut(&mut target);
            self.catalog().add_rules(lock(rules).iter(), target);
        }
        target
    }

    pub(super) async fn authorize(
        &self,
        target: &Arc<ToolWithRules>,
        arguments: &Arguments,
        approval: Approval,
        context: &Context,
        mut record: Option<&mut CallRecord<'_>>,
    ) -> Result<Authorized> {
        let tool = &target.tool;
        let call = Call::of(tool, arguments, context);
        let decision = target.decide(&call, &self.0.hooks.rules);
        tracing::debug!(effect = %decision.effect, reason = %decision.reason, "policy");
        if let Some(record) = &mut record {
            record.decision = Some(decision.clone());
        }
        if decision.effect == Effect::Deny {
            return Err(failures::denied(tool, &decision, context));
        }
        let can_ask = || self.0.hooks.approver.is_some() || context.supports(Question::ELICITATION);
        let is_left_to_host = context.leaves_approval_to_host && approval == Approval::ByHost;
        if decision.lets_run(approval) || (is_left_to_host && !can_ask()) {
            return Ok(Authorized::Yes);
        }

        // The call may be dropped at any wait, and its record must then be true.
        if let Some(record) = &mut record {
            record.outcome = Outcome::Asked;
            record.approval = Approval::NotAsked;
        }
        let asking = Box::pin(self.ask_user(&call, &decision));
        let Some(answer) = unless_stopped(asking, context).await else {
            return Err(failures::stopped(tool, context));
        };
        if !answer? {
            return Err(failures::declined(tool, context));
        }
        if let Some(record) = record {
            record.outcome = Outcome::Failed(FailureKind::Cancelled);
            record.approval = Approval::ByUser;
        }

        if self.with_current_rules(tool).is_none() {
            // A reload may have replaced the server with one that has yet to
            // start. If that fails, the tool is gone.
            let _ = Box::pin(self.find(&tool.binding.callable_name)).await;
        }
        match self.with_current_rules(tool) {
            Some(current) if Arc::ptr_eq(&current, target) => Ok(Authorized::Yes),
            Some(current) => Ok(Authorized::ButChanged(current)),
            None => Err(failures::gone(tool, context)),
        }
    }

    /// Whether the user agrees, as the approver or else the client tells.
    async fn ask_user(&self, call: &Call<'_>, decision: &Decision) -> Result<bool> {
        if let Some(approver) = &self.0.hooks.approver {
            return Ok(approver(call, decision).await);
        }
        let Call { tool, context, .. } = *call;
        if !context.supports(Question::ELICITATION) {
            return Err(failures::no_one_to_ask(tool, decision, context));
        }
        let keeper = self.keeper_for_always(call, decision);
        let mut form = json!({"type": "object", "properties": {}});
        if keeper.is_some() {
            let choices = [ONCE, ALWAYS, NO];
            form["properties"][CHOICE] =
                json!({"type": "string", "title": "Allow", "enum": choices, "default": ONCE});
        }
        let question = Question::form(Question::APPROVAL, &call.prompt(), form);
        let answer = context.request(question).await?;
        if answer["action"] == "cancel" {
            return Err(failures::no_answer(tool, decision, context));
        }
        let choice = answer["content"][CHOICE].as_str().unwrap_or(ONCE);
        let is_approved = answer["action"] == "accept" && [ONCE, ALWAYS].contains(&choice);
        if let Some(keeper) = keeper
            && is_approved
            && choice == ALWAYS
        {
            keeper.allow(&tool.binding).await;
        }
        Ok(is_approved)
    }

    /// Who would keep an "always", if an `allow` rule would end these questions.
    fn keeper_for_always(&self, call: &Call, decision: &Decision) -> Option<Arc<dyn RuleKeeper>> {
        let client = call.context.client()?;
        let catalog = self.catalog();
        let server = catalog.server(&call.tool.binding.server)?;
        if decision.reason != Reason::Default || !server.takes_allow_rules || !client.owns_rules() {
            return None;
        }
        client.rule_keeper()
    }
}
