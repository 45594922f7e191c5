//! The one path of every call: resolve, read and repair arguments, policy, hooks, run.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tracing::Span;
use tracing::field::Empty;

use crate::catalog::Slot;
use crate::plugin::Run;
use crate::policy::Standing;
use crate::text::one_line;
use crate::tool::Origin;
use crate::{
    Approval, Asks, BoxFuture, Context, Decision, Effect, Question, Reason, Registry, Result, Tool,
    ToolResult,
};

/// A call as rules, hooks and the approver see it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The resolved tool.
    pub tool: &'a Tool,
    /// The arguments, after repair.
    pub arguments: &'a Value,
    /// Who calls.
    pub context: &'a Context,
}

impl Call<'_> {
    /// The question to put to a user: the tool and all its arguments, safe to print.
    pub fn prompt(&self) -> String {
        one_line(&format!(
            "Allow {} with {}?",
            self.tool.binding.path(),
            self.arguments
        ))
    }
}

type CodeRule = Box<dyn Fn(&Call) -> Option<Effect> + Send + Sync>;
type Approver = Box<dyn Fn(&Call, &Decision) -> BoxFuture<'static, bool> + Send + Sync>;
type Before = Box<dyn Fn(&Call) -> Result<()> + Send + Sync>;
type After = Box<dyn Fn(&Call, &mut ToolResult) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) rules: Vec<(Arc<str>, CodeRule)>,
    pub(crate) approver: Option<Approver>,
    pub(crate) before: Vec<Before>,
    pub(crate) after: Vec<After>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) trace_arguments: bool,
}

impl Registry {
    /// Calls a tool with arguments as JSON text. Whatever goes wrong is a result with `is_error`.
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
        let slot = self.0.catalog.load().slot(reference);
        match slot {
            Some(slot) => self.run(slot, arguments, context).await,
            None => {
                // Boxed, to keep the future of the common case small.
                Box::pin(async {
                    match self.find(reference).await {
                        Ok(tool) => self.call_tool(&tool, arguments, context).await,
                        Err(error) => ToolResult::error(error.to_string()),
                    }
                })
                .await
            }
        }
    }

    /// Calls a tool that is resolved already.
    pub async fn call_tool(
        &self,
        tool: &Arc<Tool>,
        arguments: &str,
        context: Context,
    ) -> ToolResult {
        match self.slot_of(tool) {
            Some(slot) => self.run(slot, arguments, context).await,
            None => ToolResult::error(gone(tool).0),
        }
    }

    /// What policy would decide for a call, and which rule decides it.
    pub fn decide(&self, tool: &Arc<Tool>, arguments: &Value, context: &Context) -> Decision {
        let standing = self
            .slot_of(tool)
            .map(|slot| slot.standing.clone())
            .unwrap_or_default();
        self.decide_call(
            &standing,
            &Call {
                tool,
                arguments,
                context,
            },
        )
    }

    fn slot_of(&self, tool: &Arc<Tool>) -> Option<Arc<Slot>> {
        if tool.origin == Origin::Builtin {
            return Some(
                Slot {
                    tool: tool.clone(),
                    standing: Standing::default(),
                }
                .into(),
            );
        }
        self.0
            .catalog
            .load()
            .slots
            .get(&*tool.binding.callable_name)
            .cloned()
    }

    fn decide_call(&self, standing: &Standing, call: &Call) -> Decision {
        let mut decision = standing.decision(call.tool);
        standing.weigh_arguments(&mut decision, call);
        for (name, rule) in &self.0.hooks.rules {
            if let Some(effect) = rule(call) {
                decision.weigh(effect, || Reason::Code(name.clone()));
            }
        }
        if (decision.effect, &decision.reason) == (Effect::Ask, &Reason::Default) {
            if call.context.is_granted(&call.tool.binding) {
                decision = Decision {
                    effect: Effect::Allow,
                    reason: Reason::Grant,
                };
            } else if call.tool.asks == Some(Asks::OutsideDirectMessages)
                && call.context.caller().direct_message
            {
                decision.effect = Effect::Allow;
            }
        }
        decision
    }

    async fn run(&self, slot: Arc<Slot>, text: &str, mut context: Context) -> ToolResult {
        let (tool, text) = (&*slot.tool, text.trim_ascii());
        let name = &tool.binding.callable_name;
        let span = tracing::info_span!(
            "tool_call",
            tool = name,
            arguments = Empty,
            is_error = Empty
        );
        if self.0.hooks.trace_arguments {
            span.record("arguments", text);
        }
        let approval = std::mem::take(&mut context.approval);
        context.states.clone_from(&self.0.states);
        let started = span.in_scope(|| {
            caught(tool, || {
                self.start_directly(&slot, text, approval, &context)
            })
        });
        let result = match started.flatten() {
            Ok(Some(Run::Done(result))) => settle(tool, Some(result), &context),
            Ok(run) => {
                // Boxed, to keep the future of the common case small.
                let steps: BoxFuture<_> = match run {
                    Some(run) => Box::pin(finish(tool, run, &context)),
                    None => Box::pin(self.take_watched_steps(
                        slot.clone(),
                        text,
                        approval,
                        context.clone(),
                    )),
                };
                guarded(tool, steps, &span).await
            }
            Err(error) => ToolResult::error(error.0),
        };
        span.record("is_error", result.is_error);
        result
    }

    /// When nothing needs to look at the arguments, they go straight into the tool's type.
    #[inline]
    fn start_directly<'a>(
        &self,
        slot: &Slot,
        text: &str,
        approval: Approval,
        context: &'a Context,
    ) -> Result<Option<Run<'a>>> {
        let (tool, hooks) = (&*slot.tool, &self.0.hooks);
        let decision = slot.standing.decision(tool);
        if decision.effect == Effect::Deny {
            return Err(denied(tool, &decision));
        }
        if context.is_cancelled() {
            return Err(stopped(tool, context));
        }
        let is_watched = slot.standing.reads_arguments()
            || !(hooks.rules.is_empty() && hooks.before.is_empty() && hooks.after.is_empty());
        if is_watched || !is_settled(&decision, approval) || self.time_limit(tool).is_some() {
            return Ok(None);
        }
        Ok(tool.start_unrepaired(text, context))
    }

    /// Reads the arguments, and takes them through policy and any approval.
    async fn admit(
        &self,
        mut slot: Arc<Slot>,
        text: &str,
        mut approval: Approval,
        context: &Context,
    ) -> Result<(Arc<Slot>, Value)> {
        loop {
            let (tool, arguments) = (&slot.tool, slot.tool.read_arguments(text)?);
            let call = Call {
                tool,
                arguments: &arguments,
                context,
            };
            let decision = self.decide_call(&slot.standing, &call);
            tracing::debug!(effect = %decision.effect, reason = %decision.reason, "policy");
            if decision.effect == Effect::Deny {
                return Err(denied(tool, &decision));
            }
            if is_settled(&decision, approval) {
                return Ok((slot, arguments));
            }
            let approved = interruptible(Box::pin(self.approve(&call, &decision)), context).await;
            approved.ok_or_else(|| stopped(tool, context))??;
            // While the user thought, the rules may have changed or the server been replaced.
            if self.slot_of(tool).is_none() {
                let _ = Box::pin(self.find(&tool.binding.callable_name)).await;
            }
            match self.slot_of(tool).ok_or_else(|| gone(tool))? {
                current if Arc::ptr_eq(&current, &slot) => return Ok((slot, arguments)),
                current => (slot, approval) = (current, Approval::ByUser),
            }
        }
    }

    async fn take_watched_steps(
        &self,
        slot: Arc<Slot>,
        text: &str,
        approval: Approval,
        mut context: Context,
    ) -> Result<ToolResult> {
        let context = &mut context;
        let (slot, mut arguments) = self.admit(slot, text, approval, context).await?;
        let (tool, hooks) = (&*slot.tool, &self.0.hooks);
        let call = Call {
            tool,
            arguments: &arguments,
            context,
        };
        hooks.before.iter().try_for_each(|hook| hook(&call))?;
        let own_deadline = self
            .time_limit(tool)
            .and_then(|limit| Instant::now().checked_add(limit));
        context.deadline = own_deadline.into_iter().chain(context.deadline).min();
        let given = if hooks.after.is_empty() {
            arguments.take()
        } else {
            arguments.clone()
        };
        // A panic is caught here too, so that an auditing or redacting hook still sees the call.
        let running = async { finish(tool, tool.start(given, context), context).await };
        let mut result = guarded(tool, running, &Span::none()).await;
        for hook in &hooks.after {
            hook(
                &Call {
                    tool,
                    arguments: &arguments,
                    context,
                },
                &mut result,
            );
        }
        Ok(result)
    }

    #[inline]
    fn time_limit(&self, tool: &Tool) -> Option<Duration> {
        // The broker's time would include its target's wait for approval.
        tool.time_limit
            .or(self.0.hooks.time_limit)
            .filter(|_| tool.origin != Origin::Builtin)
    }

    async fn approve(&self, call: &Call<'_>, decision: &Decision) -> Result<()> {
        let name = &call.tool.binding.callable_name;
        let approved = if let Some(approver) = &self.0.hooks.approver {
            approver(call, decision).await
        } else if call.context.supports("elicitation/create") {
            let form = Question::form(
                Question::APPROVAL,
                &call.prompt(),
                json!({"type": "object", "properties": {}}),
            );
            call.context.request(form).await?["action"] == "accept"
        } else {
            let remedy = match decision.reason {
                Reason::Default => format!(
                    "add `{name}` to `permissions.allow` in the config (`Builder::allow` in code)"
                ),
                _ => format!("remove {}", decision.reason),
            };
            return Err(format!(
                "`{name}` needs approval, and there is no way to ask the user. To allow it, {remedy}, \
                 or use a client or an approver that can ask"
            )
            .into());
        };
        if approved {
            Ok(())
        } else {
            Err(format!("the user declined the call of `{name}`").into())
        }
    }
}

/// Turns a panic into an error.
#[inline]
fn caught<T>(tool: &Tool, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        format!(
            "the tool `{}` panicked: {message}",
            tool.binding.callable_name
        )
        .into()
    })
}

/// Runs `work` in `span`. An error or a panic becomes the result.
async fn guarded(
    tool: &Tool,
    work: impl Future<Output = Result<ToolResult>>,
    span: &Span,
) -> ToolResult {
    let mut work = pin!(work);
    let outcome = poll_fn(|task| {
        let polled = span.in_scope(|| caught(tool, || work.as_mut().poll(task)));
        polled.unwrap_or_else(|panic| Poll::Ready(Err(panic)))
    });
    outcome
        .await
        .unwrap_or_else(|error| ToolResult::error(error.0))
}

#[inline]
fn is_settled(decision: &Decision, approval: Approval) -> bool {
    decision.effect == Effect::Allow
        || approval == Approval::ByUser
        || (approval == Approval::ByHost && decision.reason == Reason::Default)
}

fn denied(tool: &Tool, decision: &Decision) -> crate::ToolError {
    format!(
        "`{}` is denied by {}",
        tool.binding.callable_name, decision.reason
    )
    .into()
}

fn gone(tool: &Tool) -> crate::ToolError {
    format!(
        "the tool `{}` is no longer available",
        tool.binding.callable_name
    )
    .into()
}

fn stopped(tool: &Tool, context: &Context) -> crate::ToolError {
    let is_late = context
        .deadline
        .is_some_and(|deadline| Instant::now() >= deadline);
    let what = if is_late {
        "ran past its time limit"
    } else {
        "was cancelled"
    };
    format!("the call of `{}` {what}", tool.binding.callable_name).into()
}

async fn finish(tool: &Tool, run: Run<'_>, context: &Context) -> Result<ToolResult> {
    let result = match run {
        Run::Done(result) => Some(result),
        Run::Pending(running) => interruptible(running, context).await,
    };
    Ok(settle(tool, result, context))
}

/// A result that comes after the call was stopped is discarded.
#[inline]
fn settle(tool: &Tool, result: Option<ToolResult>, context: &Context) -> ToolResult {
    match result.filter(|_| !context.is_cancelled()) {
        Some(result) => tool.shape(result),
        None => ToolResult::error(stopped(tool, context).0),
    }
}

/// Runs `work` until the call is cancelled or out of time.
async fn interruptible<T>(mut work: BoxFuture<'_, T>, context: &Context) -> Option<T> {
    let mut timer = None;
    let timed = poll_fn(|task| {
        if let Poll::Ready(value) = work.as_mut().poll(task) {
            return Poll::Ready(Some(value));
        }
        let Some(deadline) = context.deadline else {
            return Poll::Pending;
        };
        let left = || futures_timer::Delay::new(deadline.saturating_duration_since(Instant::now()));
        Pin::new(timer.get_or_insert_with(left))
            .poll(task)
            .map(|()| None)
    });
    match &context.cancellation {
        Some(cancellation) => cancellation.unless_cancelled(timed).await.flatten(),
        None => timed.await,
    }
}
