//! The one path of every call, in five stages:
//!
//! 1. **Resolve** the reference to a tool.
//! 2. **Read** the arguments: parse, repair and validate them.
//! 3. **Authorize** the call: apply the rules, and ask the user if need be.
//! 4. **Hooks** of the program see the call, and later its result.
//! 5. **Run** the tool, until it ends, is cancelled or is out of time.
//!
//! [`Registry::call_with`] is the first, and [`Registry::call_in_stages`] has
//! the other four. Most calls take a shortcut, [`Registry::try_shortcut`].

mod authorize;
mod failures;
mod run;

use std::sync::Arc;
use std::time::Duration;

use tracing::field::Empty;

use self::authorize::Authorized;
use crate::catalog::ResolveError;
use crate::context::{Approval, Context};
use crate::link::Run;
use crate::policy::{Call, CallRecord, Outcome, Recording, ToolWithRules};
use crate::registry::Registry;
use crate::result::{FailureKind, Result, ToolResult};
use crate::rule::Effect;
use crate::tool::Tool;

impl Registry {
    /// Calls a tool with arguments as JSON text. Whatever goes wrong is a
    /// result with `is_error`, and a [`failure_kind`](ToolResult::failure_kind).
    ///
    /// The future works on any executor, and is ready at once for a sync tool.
    pub fn call(&self, reference: &str, arguments: &str) -> impl Future<Output = ToolResult> {
        self.call_with(reference, arguments, Context::default())
    }

    /// Calls a tool for a known caller, or with progress and cancellation.
    pub async fn call_with(
        &self,
        reference: &str,
        arguments: &str,
        context: Context,
    ) -> ToolResult {
        // 1. Resolve.
        let resolved = self.0.catalog.load().resolve_cached(reference);
        if let Some(target) = resolved {
            return self.call_resolved(target, arguments, context).await;
        }
        // The tool's server may have to start first. The box keeps this rare
        // case from making every call's future larger.
        Box::pin(async {
            match self.find(reference).await {
                Ok(tool) => self.call_tool(&tool, arguments, context).await,
                Err(error) => {
                    let error = self.end_unresolved(error, reference, arguments, &context);
                    error.to_tool_error_for(&context).into()
                }
            }
        })
        .await
    }

    /// Calls a tool that is resolved already.
    pub async fn call_tool(
        &self,
        tool: &Arc<Tool>,
        arguments: &str,
        context: Context,
    ) -> ToolResult {
        match self.with_current_rules(tool) {
            Some(target) => self.call_resolved(target, arguments, context).await,
            None => {
                let name = &tool.binding.callable_name;
                self.record_failure(name, arguments, &context, FailureKind::Unknown);
                failures::gone(tool, &context).into()
            }
        }
    }

    /// Ends a call that found no tool. Gives the error in its caller's words.
    #[doc(hidden)]
    pub fn end_unresolved(
        &self,
        error: ResolveError,
        reference: &str,
        arguments: &str,
        context: &Context,
    ) -> ResolveError {
        self.record_failure(reference, arguments, context, error.to_tool_error().kind());
        self.catalog().in_callers_words(error, context)
    }

    fn record_failure(&self, tool: &str, arguments: &str, context: &Context, kind: FailureKind) {
        let observers = &self.0.hooks.observers;
        if let Some(mut recording) = Recording::start(observers, tool, arguments, context) {
            recording.record.outcome = Outcome::Failed(kind);
        }
    }

    /// Takes the shortcut or the stages, in a `tracing` span and with any
    /// panic caught.
    async fn call_resolved(
        &self,
        target: Arc<ToolWithRules>,
        text: &str,
        mut context: Context,
    ) -> ToolResult {
        let target = self.with_turns_rules(target, &context);
        let tool = &*target.tool;
        let text = text.trim_ascii();
        let name = &tool.binding.callable_name;
        let span = tracing::info_span!(
            "tool_call",
            tool = name,
            arguments = Empty,
            is_error = Empty
        );
        if self.0.traces_arguments {
            span.record("arguments", text);
        }
        // These are taken out, so that they do not extend to calls that the tool makes.
        let approval = context.approval;
        if context.leaves_approval_to_host && tool.is_broker() {
            // The host asked about the broker, and maybe only once. That answers no `ask` rule.
            context.leaves_approval_to_host = false;
        } else {
            context.approval = Approval::NotAsked;
        }
        let takes_unread = std::mem::take(&mut context.takes_unread);
        context.states.clone_from(&self.0.states);
        let mut recording = Recording::start(&self.0.hooks.observers, name, text, &context);
        if let Some(Recording { record, .. }) = &mut recording {
            record.decision = Some(target.decision_for_any_call());
            record.approval = approval;
        }

        let shortcut = span.in_scope(|| {
            run::catch_panic(tool, &context, || {
                self.try_shortcut(&target, text, approval, &context)
            })
        });
        let result = match shortcut.flatten() {
            Err(error) => error.into(),
            Ok(Some(Run::Done(result))) => run::conclude(tool, result, &context),
            Ok(Some(running)) => {
                let rest = Box::pin(run::finish(tool, running, &context));
                run::catch_failure(tool, rest, &context, &span).await
            }
            Ok(None) => {
                let record = recording.as_mut().map(|it| &mut it.record);
                let stages =
                    self.call_in_stages(target.clone(), text, approval, context.clone(), record);
                let mut result = run::catch_failure(tool, Box::pin(stages), &context, &span).await;
                if !takes_unread {
                    result.read();
                }
                result
            }
        };
        span.record("is_error", result.is_error);
        if let Some(Recording { record, .. }) = &mut recording {
            record.outcome = result.failure_kind().map_or(Outcome::Done, Outcome::Failed);
        }
        result
    }

    /// The stages 2 to 5.
    async fn call_in_stages(
        &self,
        mut target: Arc<ToolWithRules>,
        text: &str,
        mut approval: Approval,
        mut context: Context,
        mut record: Option<&mut CallRecord<'_>>,
    ) -> Result<ToolResult> {
        // 2. Read.
        let mut arguments = target.tool.read_arguments(text, &context)?;

        // 3. Authorize. If the catalog changed while the user thought, the call
        // meets the tool and the rules as they are now.
        while let Authorized::ButChanged(current) = self
            .authorize(&target, &arguments, approval, &context, record.take())
            .await?
        {
            target = self.with_turns_rules(current, &context);
            approval = Approval::ByUser;
            arguments = target.tool.read_arguments(text, &context)?;
        }

        // 4. Hooks.
        let tool = &*target.tool;
        let hooks = &self.0.hooks;
        for hook in &hooks.before {
            hook(&Call::of(tool, &arguments, &context))?;
        }

        // 5. Run. Even a panic becomes a result here, for the hooks to see.
        if let Some(limit) = self.time_limit(tool) {
            run::limit_time(&mut context, limit);
        }
        if hooks.after.is_empty() {
            return Ok(run::run(tool, arguments, &context).await);
        }
        let mut result = run::run(tool, arguments.clone(), &context).await;
        result.read();
        for hook in &hooks.after {
            hook(&Call::of(tool, &arguments, &context), &mut result);
        }
        Ok(result)
    }

    /// Starts the tool straight from the text, if no rule, hook or question
    /// needs the arguments as a value, and they need no repair. Otherwise it
    /// gives `None`.
    #[inline]
    fn try_shortcut<'a>(
        &self,
        target: &ToolWithRules,
        text: &str,
        approval: Approval,
        context: &'a Context,
    ) -> Result<Option<Run<'a>>> {
        let tool = &*target.tool;
        let decision = target.decision_for_any_call();
        // These two end the call whatever its arguments are.
        if decision.effect == Effect::Deny {
            return Err(failures::denied(tool, &decision, context));
        }
        if context.is_cancelled() {
            return Err(failures::stopped(tool, context));
        }
        let needs_stages = !decision.lets_run(approval)
            || target.has_conditions()
            || self.0.hooks.read_arguments()
            || self.time_limit(tool).is_some();
        if needs_stages {
            return Ok(None);
        }
        Ok(tool.start_unrepaired(text, context))
    }

    #[inline]
    fn time_limit(&self, tool: &Tool) -> Option<Duration> {
        // The broker's time would include its target's wait for approval.
        if tool.is_builtin() {
            return None;
        }
        tool.time_limit.or(self.0.time_limit)
    }
}
