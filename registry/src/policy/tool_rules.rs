//! One tool's rules, and the decision that they make together.

use std::sync::Arc;

use super::condition::Condition;
use super::decision::{Decision, Reason};
use super::hooks::{Call, CodeRule};
use super::reach::Calls;
use crate::rule::{Effect, Rule};
use crate::tool::{Asks, Tool};

/// A tool, with the written rules that cover it.
#[derive(Clone)]
pub(crate) struct ToolWithRules {
    pub(crate) tool: Arc<Tool>,
    /// Of the rules without a condition, only this one can matter.
    strictest: Option<Arc<Rule>>,
    conditional: Vec<(Arc<Rule>, Arc<Condition>)>,
}

impl ToolWithRules {
    /// A tool that has no rules yet.
    pub(crate) fn new(tool: Arc<Tool>) -> Self {
        Self {
            tool,
            strictest: None,
            conditional: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, rule: &Arc<Rule>, calls: &Calls) {
        if let Calls::Where(condition) = calls {
            // Several of a tool's names may have led here.
            let last = self.conditional.last();
            if last.is_none_or(|(_, known)| !Arc::ptr_eq(known, condition)) {
                self.conditional.push((rule.clone(), condition.clone()));
            }
        } else if self
            .strictest
            .as_ref()
            .is_none_or(|known| rule.effect > known.effect)
        {
            self.strictest = Some(rule.clone());
        }
    }

    pub(crate) fn has_conditions(&self) -> bool {
        !self.conditional.is_empty()
    }

    /// The decision as far as it does not depend on the arguments or the caller.
    #[inline]
    pub(crate) fn decision_for_any_call(&self) -> Decision {
        let mut decision = Decision::without_rules(&self.tool);
        if let Some(rule) = &self.strictest {
            decision.apply(rule.effect, Reason::Rule(rule.clone()));
        }
        decision
    }

    /// The whole decision for one call.
    pub(crate) fn decide(&self, call: &Call, code_rules: &[CodeRule]) -> Decision {
        let mut decision = self.decision_for_any_call();
        for (rule, condition) in &self.conditional {
            if condition.holds(call.tool, call.arguments) {
                decision.apply(rule.effect, Reason::Rule(rule.clone()));
            }
        }
        for rule in code_rules {
            if let Some(effect) = (rule.decide)(call) {
                decision.apply(effect, Reason::Code(rule.name.clone()));
            }
        }

        let is_default_ask = decision.effect == Effect::Ask && decision.reason == Reason::Default;
        if !is_default_ask {
            return decision;
        }
        if call.context.is_granted(&call.tool.binding) {
            decision.apply(Effect::Allow, Reason::Grant);
        } else if call.tool.asks() == Asks::OutsideDirectMessages
            && call.context.caller().direct_message
        {
            decision.effect = Effect::Allow;
        }
        decision
    }
}
